//! A run's record, which is the same JSON in `runs.json` and in `subagent_runs.payload_json`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::disk::json;
use crate::facts::{Announce, Answer, Collector, End, Listing, Origin, Outcome, RegistryRow, Stage};
use crate::key::{RunId, SessionKey};
use crate::stores::loose::{Loose, present};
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
#[serde(rename_all = "camelCase", default)]
struct Payload {
    /// 2026.9 puts the whole record in here when `completionTarget` is `parent`.
    parent_completion: Option<Box<Payload>>,
    task_run_id: Option<RunId>,
    label: Loose<String>,
    task_name: Loose<String>,
    workspace_dir: Loose<String>,
    session_started_at: Option<Time>,
    run_timeout_seconds: Loose<f64>,
    /// Up to 2026.7 these two stand here, and from 2026.6 in `execution`.
    ended_at: Option<Time>,
    outcome: Option<WrittenOutcome>,
    execution: Option<Execution>,
    ended_reason: Option<String>,
    pause_reason: Option<String>,
    wake_on_descendant_settle: Option<bool>,
    suppress_announce_reason: Option<String>,
    ended_hook_emitted_at: Loose<Time>,
    cleanup_completed_at: Option<Time>,
    expects_completion_message: Option<bool>,
    /// These two are 2026.5's `delivery` and `completion`.
    completion_delivered_at: Option<Time>,
    frozen_result_text: Loose<String>,
    delivery: Loose<Delivery>,
    completion: Loose<Completion>,
    collect: Loose<bool>,
    collector_completion: Option<CollectorCompletion>,
    requester_settle_wake: Loose<Value>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct Execution {
    status: Option<String>,
    ended_at: Option<Time>,
    outcome: Option<WrittenOutcome>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct WrittenOutcome {
    status: Option<String>,
    error: Loose<Value>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct CollectorCompletion {
    status: Option<String>,
    /// A schema may well allow `null`.
    #[serde(deserialize_with = "present")]
    structured: Option<Box<RawValue>>,
    schema_error: Loose<Value>,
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

pub fn parse(identity: Identity, text: &str) -> Result<RegistryRow, String> {
    let mut payload: Payload = json::object(text).map_err(|error| error.to_string())?;
    if let Some(inner) = payload.parent_completion.take() {
        payload = *inner;
    }
    let execution = payload.execution.take().unwrap_or_default();
    let completion = payload.completion.0.take().unwrap_or_default();
    let ending = execution.outcome.or(payload.outcome.take()).unwrap_or_default();
    let error = ending.error.error_text();
    let outcome = outcome(payload.ended_reason.as_deref(), ending.status.as_deref(), error.as_deref());
    let is_collector = payload.collect.0 == Some(true);
    let spawned_at = payload.session_started_at.unwrap_or(identity.created_at).min(identity.created_at);
    let notice = payload.requester_settle_wake.0.take().unwrap_or_default();
    let pause = &notice["pauseNotice"];
    Ok(RegistryRow {
        may_wake_parent: notice.is_object(),
        origin: payload.origin(&identity, spawned_at),
        stage: payload.stage(execution.status.as_deref()),
        has_ended_twice: payload
            .ended_hook_emitted_at
            .0
            .is_some_and(|announced_at| Some(announced_at) < payload.ended_at),
        time_limit: payload.run_timeout_seconds.0,
        awaits_descendants: payload.pause_reason.is_none() && payload.wake_on_descendant_settle == Some(true),
        announce: payload.announce(),
        end: execution.ended_at.or(payload.ended_at).map(|at| End { at: Some(at), outcome, error }),
        collector: payload
            .collector_completion
            .map(CollectorCompletion::judgement)
            .or(is_collector.then_some(Collector::Unjudged)),
        question: pause.is_object().then(|| pause["acknowledgment"].as_str().unwrap_or_default().into()),
        reply: completion.terminal_reply.and_then(TerminalReply::answer),
        copy: completion.result_text.or(payload.frozen_result_text.0).map(|text| answer_from_copy(&text)),
        spawn_id: payload.task_run_id,
        label: payload.label.0,
        task_name: payload.task_name.0,
        cwd: payload.workspace_dir.0,
        id: identity.id,
        key: identity.key,
        parent: identity.parent,
        created_at: identity.created_at,
        spawned_at,
    })
}

fn outcome(ended_reason: Option<&str>, status: Option<&str>, error: Option<&str>) -> Outcome {
    match (ended_reason, status) {
        // A kill is written as an error.
        (Some("subagent-killed"), _) => Outcome::Cancelled,
        (_, Some("ok")) => Outcome::Ok,
        (_, Some("error")) => Outcome::Failed,
        (_, Some("timeout")) => Outcome::TimedOut,
        _ => Outcome::of_unknown_status(error),
    }
}

impl TerminalReply {
    fn answer(self) -> Option<Answer> {
        match self.disposition.as_deref()? {
            "visible" => Some(answer_from_copy(&self.text?)),
            "silent" => Some(Answer::Silent),
            "empty" => Some(Answer::Empty),
            _ => None,
        }
    }
}

impl Payload {
    /// A resume, and up to 2026.8 a follow-up, replaces the record with one under a new id.
    fn origin(&self, identity: &Identity, spawned_at: Time) -> Origin {
        let is_replacement =
            self.task_run_id.as_ref().map_or(spawned_at < identity.created_at, |id| *id != identity.id);
        if identity.id.is_announce() {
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
        } else if let Some(at) = self.cleanup_completed_at {
            Stage::CleanedUp(at)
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
        match self.delivery.0.as_ref().and_then(|delivery| delivery.status.as_deref()) {
            _ if self.expects_completion_message == Some(false) => Announce::Off,
            Some("not_required") => Announce::Off,
            Some("delivered") => Announce::Delivered,
            None if self.completion_delivered_at.is_some() => Announce::Delivered,
            _ => Announce::Pending,
        }
    }
}

impl CollectorCompletion {
    fn judgement(self) -> Collector {
        let error = self.schema_error.error_text();
        let outcome = match self.status.as_deref() {
            Some("done") => Outcome::Ok,
            Some("failed") => Outcome::Failed,
            Some("killed") => Outcome::Cancelled,
            Some("timeout") => Outcome::TimedOut,
            _ => Outcome::of_unknown_status(error.as_deref()),
        };
        Collector::Judged { outcome, error, structured: self.structured.map(|json| Arc::from(json.get())) }
    }
}

impl Identity {
    /// It counts as open, so that a damaged row is looked at, and gives its error.
    pub fn listing(&self) -> Listing {
        let runs = vec![(self.id.clone(), self.created_at)];
        Listing { parent: self.parent.clone(), runs, is_open: true, ..Listing::new(self.key.clone(), self.created_at) }
    }
}

pub fn listing(row: &RegistryRow) -> Listing {
    let cleaned_up_at = if let Stage::CleanedUp(at) = row.stage { Some(at) } else { None };
    let ended_at = row.end.as_ref().and_then(|end| end.at).filter(|_| row.stage != Stage::Paused);
    Listing {
        parent: row.parent.clone(),
        names: row.label.iter().chain(&row.task_name).cloned().collect(),
        runs: [(row.id.clone(), row.created_at)]
            .into_iter()
            .chain(row.spawn_id.clone().map(|id| (id, row.spawned_at)))
            .collect(),
        is_open: ended_at.is_none(),
        ..Listing::new(row.key.clone(), cleaned_up_at.max(ended_at).unwrap_or(row.created_at))
    }
}
