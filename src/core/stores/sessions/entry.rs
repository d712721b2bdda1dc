//! A session's entry, which is the same JSON in `sessions.json` and in `session_nodes.entry_json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::Error;
use crate::disk::json;
use crate::facts::{Lifecycle, Listing, Outcome, Session, Status, Usage};
use crate::key::{RunId, SessionKey};
use crate::stores::loose::Loose;
use crate::time::Time;

#[derive(Clone)]
pub struct Entry {
    pub session: Session,
    pub session_id: Option<String>,
    pub session_file: Option<String>,
    /// Known without reading the transcript, where that is a table.
    pub message_count: usize,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct WrittenEntry {
    session_id: Option<String>,
    session_file: Loose<String>,
    spawned_by: Option<SessionKey>,
    status: Option<String>,
    lifecycle_run_id: Option<RunId>,
    last_run_id: Option<RunId>,
    started_at: Option<Time>,
    ended_at: Option<Time>,
    /// After 2026.9.6, a graceful restart records a turn that it means to resume as killed, with this.
    resume_after_restart: Option<IgnoredAny>,
    last_run_error: Loose<Value>,
    aborted_last_run: Loose<bool>,
    session_started_at: Loose<Time>,
    updated_at: Loose<Time>,
    label: Loose<String>,
    spawned_cwd: Loose<String>,
    spawned_workspace_dir: Loose<String>,
    system_prompt_report: Loose<PromptReport>,
    model: Loose<Arc<str>>,
    model_provider: Loose<Arc<str>>,
    input_tokens: Loose<f64>,
    output_tokens: Loose<f64>,
    estimated_cost_usd: Loose<f64>,
    cli_session_ids: Loose<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptReport {
    workspace_dir: Option<String>,
}

impl Entry {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut written: WrittenEntry = json::object(text).map_err(|error| error.to_string())?;
        let lifecycle = written.lifecycle();
        let is_run_by_claude =
            [&written.model.0, &written.model_provider.0].into_iter().flatten().any(|name| name.contains("claude"));
        let workspace = written.system_prompt_report.0.and_then(|report| report.workspace_dir);
        let session = Session {
            parent: written.spawned_by,
            label: written.label.0,
            cwd: written.spawned_cwd.0.or(written.spawned_workspace_dir.0).or(workspace),
            is_run_by_claude,
            model: written.model.0,
            usage: Usage::new(written.input_tokens.0, written.output_tokens.0, written.estimated_cost_usd.0),
            agent_session_id: written.cli_session_ids.0.and_then(|ids| ids.into_values().next()),
            begun_at: written.session_started_at.0,
            updated_at: written.updated_at.0,
            lifecycle,
            queue: None,
        };
        Ok(Self { session, session_id: written.session_id, session_file: written.session_file.0, message_count: 0 })
    }
}

impl WrittenEntry {
    fn lifecycle(&mut self) -> Option<Lifecycle> {
        let error = std::mem::take(&mut self.last_run_error).error_text();
        let has_ended = self.ended_at.is_some() && self.ended_at >= self.started_at;
        let status = match self.status.as_deref() {
            None if self.started_at.is_none() => return None,
            Some("killed" | "interrupted") if self.resume_after_restart.is_some() => Status::Running,
            Some("done") => Status::Ended(Outcome::Ok),
            Some("failed") => Status::Ended(Outcome::Failed),
            Some("killed") => Status::Ended(Outcome::Cancelled),
            Some("timeout") => Status::Ended(Outcome::TimedOut),
            Some("interrupted") => Status::Interrupted,
            _ if !has_ended => Status::Running,
            // A yield ends the turn and sets no outcome.
            None | Some("running") => Status::Yielded,
            Some(_) => Status::Ended(Outcome::of_unknown_status(error.as_deref())),
        };
        Some(Lifecycle {
            run_id: self.lifecycle_run_id.take().or(self.last_run_id.take()),
            status,
            started_at: self.started_at,
            ended_at: self.ended_at.or(self.updated_at.0).filter(|_| status != Status::Running),
            error,
            aborted: self.aborted_last_run.0 == Some(true),
        })
    }
}

pub fn damaged(store: &Path, key: &SessionKey, reason: &str) -> Error {
    Error::unreadable(store, format!("the entry of {key} is damaged ({reason})"))
}

/// A damaged entry is still listed, so that asking for it gives its error.
pub fn listing(key: SessionKey, entry: Option<&Entry>) -> Listing {
    let session = entry.map_or_default(|entry| entry.session.clone());
    let lifecycle = session.lifecycle.as_ref();
    let run = lifecycle.and_then(|lifecycle| lifecycle.run_id.clone().zip(lifecycle.started_at));
    Listing {
        parent: session.parent,
        names: session.label.and_then(|label| name(&key, &label)).into_iter().collect(),
        runs: run.into_iter().collect(),
        is_open: !lifecycle.is_some_and(|lifecycle| matches!(lifecycle.status, Status::Ended(_))),
        ..Listing::new(
            key,
            session.updated_at.max(lifecycle.and_then(|lifecycle| lifecycle.ended_at)).unwrap_or(Time(0)),
        )
    }
}

/// A cron job and each of its runs are labelled `Cron: <name>` or `Automation: <name>`. The name means the job.
pub fn name(key: &SessionKey, label: &str) -> Option<String> {
    match key.cron_job() {
        Some((_, Some(_))) => None,
        Some(_) => Some(label.split_once(": ").map_or(label, |(_, name)| name).into()),
        None => Some(label.into()),
    }
}
