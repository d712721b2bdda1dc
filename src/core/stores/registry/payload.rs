//! A run's record, which is the same JSON in `runs.json` and in `subagent_runs.payload_json`.

use serde::Deserialize;

use crate::disk::json;
use crate::facts::{Announce, Answer, End, Listing, Origin, Outcome, Run, Stage};
use crate::key::{RunId, SessionKey};
use crate::stores::transcript::answer_from_copy;
use crate::time::Time;

/// What a store can say of a record without trusting the rest of it.
pub struct Identity {
    pub id: RunId,
    pub key: SessionKey,
    pub parent: Option<SessionKey>,
    pub created_at: Time,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct Payload {
    /// 2026.9 puts the whole record in here when `completionTarget` is `parent`.
    parent_completion: Option<Box<Payload>>,
    task_run_id: Option<RunId>,
    label: Option<String>,
    workspace_dir: Option<String>,
    session_started_at: Option<Time>,
    /// Up to 2026.7 these three stand here, and from 2026.6 in `execution`.
    started_at: Option<Time>,
    ended_at: Option<Time>,
    outcome: Option<Ending>,
    execution: Option<Execution>,
    ended_reason: Option<String>,
    pause_reason: Option<String>,
    wake_on_descendant_settle: Option<bool>,
    suppress_announce_reason: Option<String>,
    cleanup_completed_at: Option<Time>,
    expects_completion_message: Option<bool>,
    /// These two are 2026.5's `delivery` and `completion`.
    completion_delivered_at: Option<Time>,
    frozen_result_text: Option<String>,
    delivery: Option<Delivery>,
    completion: Option<Completion>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct Execution {
    status: Option<String>,
    started_at: Option<Time>,
    ended_at: Option<Time>,
    outcome: Option<Ending>,
}

#[derive(Deserialize, Default)]
struct Ending {
    status: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Delivery {
    status: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct Completion {
    result_text: Option<String>,
    terminal_reply: Option<TerminalReply>,
}

#[derive(Deserialize)]
struct TerminalReply {
    disposition: Option<String>,
    text: Option<String>,
}

pub fn parse(identity: Identity, text: &str) -> Result<Run, String> {
    let mut payload: Payload = json::object(text).map_err(|error| error.to_string())?;
    if let Some(inner) = payload.parent_completion.take() {
        payload = *inner;
    }
    let execution = payload.execution.take().unwrap_or_default();
    let completion = payload.completion.take().unwrap_or_default();
    let ending = execution.outcome.or(payload.outcome.take()).unwrap_or_default();
    let outcome = match (payload.ended_reason.as_deref(), ending.status.as_deref()) {
        // A kill is written as an error.
        (Some("subagent-killed"), _) => Outcome::Cancelled,
        (_, Some("ok")) => Outcome::Ok,
        (_, Some("error")) => Outcome::Failed,
        (_, Some("timeout")) => Outcome::TimedOut,
        _ => Outcome::Unknown,
    };
    let spawned_at = payload.session_started_at.unwrap_or(identity.created_at).min(identity.created_at);
    Ok(Run {
        origin: payload.origin(&identity, spawned_at),
        stage: payload.stage(execution.status.as_deref()),
        announce: payload.announce(),
        end: execution.ended_at.or(payload.ended_at).map(|at| End { at: Some(at), outcome, error: ending.error }),
        started_at: execution.started_at.or(payload.started_at),
        reply: completion.terminal_reply.and_then(|reply| match reply.disposition.as_deref()? {
            "visible" => Some(answer_from_copy(&reply.text?)),
            "silent" => Some(Answer::Silent),
            "empty" => Some(Answer::Empty),
            _ => None,
        }),
        copy: completion.result_text.or(payload.frozen_result_text).map(|text| answer_from_copy(&text)),
        spawn_id: payload.task_run_id,
        label: payload.label,
        cwd: payload.workspace_dir,
        id: identity.id,
        created_at: identity.created_at,
        spawned_at,
    })
}

impl Payload {
    /// A resume, and up to 2026.8 a follow-up, replaces the record with one under a new id.
    fn origin(&self, identity: &Identity, spawned_at: Time) -> Origin {
        let is_replacement =
            self.task_run_id.as_ref().map_or(spawned_at < identity.created_at, |id| *id != identity.id);
        if identity.id.starts_with("announce:") {
            Origin::Resume
        } else if is_replacement {
            Origin::FollowUp
        } else {
            Origin::Spawn
        }
    }

    fn stage(&self, status: Option<&str>) -> Stage {
        if self.pause_reason.is_some() {
            Stage::Paused
        } else if self.cleanup_completed_at.is_some() {
            Stage::CleanedUp
        } else if self.wake_on_descendant_settle == Some(true) {
            Stage::Paused
        } else if self.suppress_announce_reason.as_deref() == Some("steer-restart") {
            Stage::Restarting
        } else if status == Some("interrupted") {
            Stage::Interrupted
        } else if status == Some("queued") {
            Stage::Queued
        } else {
            Stage::Active
        }
    }

    fn announce(&self) -> Announce {
        match self.delivery.as_ref().and_then(|delivery| delivery.status.as_deref()) {
            _ if self.expects_completion_message == Some(false) => Announce::Off,
            Some("not_required") => Announce::Off,
            Some("delivered") => Announce::Delivered,
            None if self.completion_delivered_at.is_some() => Announce::Delivered,
            _ => Announce::Pending,
        }
    }
}

impl Identity {
    /// `spawn` is the first run's id and start, where the record has them.
    pub fn listing(&self, label: Option<String>, spawn: Option<(RunId, Time)>) -> Listing {
        Listing {
            key: self.key.clone(),
            parent: self.parent.clone(),
            label,
            runs: spawn.into_iter().chain([(self.id.clone(), self.created_at)]).collect(),
            began_at: self.created_at,
            ended_at: None,
        }
    }
}
