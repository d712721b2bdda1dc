//! A session's entry, which is the same JSON in `sessions.json` and in `session_nodes.entry_json`.

use std::path::Path;

use serde::Deserialize;

use crate::Error;
use crate::disk::json;
use crate::facts::{Listing, Outcome, Session, Status, Usage};
use crate::key::{RunId, SessionKey};
use crate::time::Time;

#[derive(Clone)]
pub struct Entry {
    pub session: Session,
    pub session_id: Option<String>,
    pub session_file: Option<String>,
    /// Known without reading the transcript, where that is a table.
    pub message_count: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    session_id: Option<String>,
    session_file: Option<String>,
    spawned_by: Option<SessionKey>,
    label: Option<String>,
    spawned_cwd: Option<String>,
    spawned_workspace_dir: Option<String>,
    system_prompt_report: Option<PromptReport>,
    status: Option<String>,
    lifecycle_run_id: Option<RunId>,
    last_run_id: Option<RunId>,
    last_run_error: Option<String>,
    aborted_last_run: Option<bool>,
    started_at: Option<Time>,
    ended_at: Option<Time>,
    updated_at: Option<Time>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptReport {
    workspace_dir: Option<String>,
}

impl Entry {
    pub fn parse(text: &str) -> Result<Self, String> {
        let written: Written = json::object(text).map_err(|error| error.to_string())?;
        let status = written.status.map(|status| match &*status {
            "done" => Status::Ended(Outcome::Ok),
            "failed" => Status::Ended(Outcome::Failed),
            "killed" => Status::Ended(Outcome::Cancelled),
            "timeout" => Status::Ended(Outcome::TimedOut),
            "interrupted" => Status::Interrupted,
            _ => Status::Running,
        });
        let workspace = written.system_prompt_report.and_then(|report| report.workspace_dir);
        let tokens = written.input_tokens.zip(written.output_tokens);
        let session = Session {
            parent: written.spawned_by,
            label: written.label,
            cwd: written.spawned_cwd.or(written.spawned_workspace_dir).or(workspace),
            status,
            run_id: written.lifecycle_run_id.or_else(|| written.last_run_id.clone()),
            ended_run_id: written.last_run_id,
            started_at: written.started_at,
            ended_at: written.ended_at,
            updated_at: written.updated_at,
            error: written.last_run_error,
            aborted: written.aborted_last_run == Some(true),
            usage: tokens.map(|(input_tokens, output_tokens)| Usage { input_tokens, output_tokens }),
            waiting_input: None,
        };
        Ok(Self { session, session_id: written.session_id, session_file: written.session_file, message_count: 0 })
    }
}

pub fn damaged(store: &Path, key: &SessionKey, reason: &str) -> Error {
    Error::unreadable(store, format!("the entry of {key} is damaged ({reason})"))
}

/// A damaged entry is still listed, so that asking for it gives its error.
pub fn listing(key: SessionKey, entry: Option<&Entry>) -> Listing {
    let session = entry.map(|entry| entry.session.clone()).unwrap_or_default();
    let began_at = session.started_at.or(session.updated_at).unwrap_or(Time(0));
    Listing {
        key,
        parent: session.parent,
        label: session.label,
        runs: session.run_id.map(|id| (id, began_at)).into_iter().collect(),
        began_at,
        ended_at: session.ended_at.filter(|_| matches!(session.status, Some(Status::Ended(_)))),
    }
}
