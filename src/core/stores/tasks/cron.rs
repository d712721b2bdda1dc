//! A cron job's runs: a task row for each, and what `cron.runs` shows of it. That stands in the row itself from
//! 2026.8, in `cron_run_logs` on 2026.6 and 2026.7, and in `cron/runs/<job>.jsonl` on 2026.5.

use std::sync::Arc;

use serde::Deserialize;

use super::{Ledger, LedgerRow, ROWS};
use crate::Result;
use crate::disk::database::Cell;
use crate::disk::{Disk, json};
use crate::facts::{Listing, Outcome, Task};
use crate::home::Layout;
use crate::key::{RunId, SessionKey};
use crate::stores::loose::Loose;
use crate::stores::tokens::Tokens;
use crate::time::Time;

/// Stands in a job's key for an agent that its rows do not name.
pub const ANY_AGENT: &str = "*";
/// How many runs of a job the host keeps.
const KEPT_RUNS: usize = 2000;

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct RunLogEntry {
    status: Loose<String>,
    run_at_ms: Loose<Time>,
    run_id: Loose<RunId>,
    session_id: Loose<Arc<str>>,
    model: Loose<Arc<str>>,
    usage: Loose<Tokens>,
}

impl Ledger {
    /// Newest first, and each with its job's listing: the latest runs and the first ones from `since` on, or all of
    /// them if it takes that to find the one with the transcript `session_id`.
    pub fn of_cron_job(
        &self,
        disk: &mut Disk,
        layout: &Layout,
        job: &str,
        session_id: Option<&str>,
        since: Option<Time>,
    ) -> Result<Vec<(Listing, Task)>> {
        let runs = self.runs(disk, layout, job, since, ROWS)?;
        let is_it = |(_, task): &(Listing, Task)| task.session_id.as_deref() == session_id;
        if session_id.is_none() || runs.len() < ROWS || runs.iter().any(is_it) {
            return Ok(runs);
        }
        self.runs(disk, layout, job, None, KEPT_RUNS)
    }

    fn runs(
        &self,
        disk: &mut Disk,
        layout: &Layout,
        job: &str,
        since: Option<Time>,
        count: usize,
    ) -> Result<Vec<(Listing, Task)>> {
        let read = |row: &LedgerRow| Some((super::listing(row)?, task(row)?));
        let mut runs = self.newest_and_since(disk, "runtime = 'cron' AND source_id = ?1", job, since, count, read)?;
        let unlogged = runs.iter().filter(|(_, task)| task.end.is_some() && task.session_id.is_none());
        if let Some(since) = unlogged.map(|(_, task)| task.created_at).min() {
            self.each_logged(disk, layout, job, since, |logged| {
                let run = runs.iter_mut().find(|(_, task)| Some(task.created_at) == logged.run_at_ms.0);
                if let Some((_, task)) = run {
                    logged.complete(task);
                }
            })?;
        }
        for (listing, task) in &mut runs {
            let ids = task.request_id.clone().into_iter().chain(task.session_id.as_deref().map(RunId::from));
            listing.runs.extend(ids.map(|id| (id, task.created_at)));
        }
        Ok(runs)
    }

    fn each_logged(
        &self,
        disk: &mut Disk,
        layout: &Layout,
        job: &str,
        since: Time,
        mut take: impl FnMut(&RunLogEntry),
    ) -> Result<()> {
        if self.0.has_column("cron_run_logs", "entry_json") {
            let sql = "SELECT entry_json FROM cron_run_logs WHERE job_id = ?1 AND run_at_ms >= ?2";
            let found = disk.query(&self.0, sql, &[job.into(), Cell::Integer(since.0)])?;
            found.rows.iter().filter_map(|row| RunLogEntry::parse(row[0].bytes()?)).for_each(|logged| take(&logged));
        } else if !job.contains(['/', '\\']) {
            let path = layout.home.state_dir.join(format!("cron/runs/{job}.jsonl"));
            let parse = |lines: Vec<u8>| {
                Ok(lines.split(|byte| *byte == b'\n').filter_map(RunLogEntry::parse).collect::<Vec<_>>())
            };
            disk.parsed(&path, parse)?.iter().flat_map(|logged| logged.iter()).for_each(take);
        }
        Ok(())
    }
}

/// A run is listed under its job's key, whatever session it ran in.
pub(super) fn listing(row: &LedgerRow, with_key: impl FnOnce(SessionKey) -> Listing) -> Option<Listing> {
    let (job, run_key) = (row.get("source_id").text()?, row.get("child_session_key").name::<SessionKey>());
    let agent = row.get("agent_id").text();
    let agent = agent.as_deref().or_else(|| run_key.as_ref()?.agent()).unwrap_or(ANY_AGENT);
    let mut listing = with_key(format!("agent:{agent}:cron:{job}").as_str().into());
    listing.runs.extend(session_id(row).map(|id| (RunId::from(&*id), listing.spawned_at())));
    listing.names.push(job.into());
    Some(listing)
}

fn session_id(row: &LedgerRow) -> Option<Arc<str>> {
    row.get("child_session_key").name::<SessionKey>()?.cron_job()?.1.map(Arc::from)
}

fn task(row: &LedgerRow) -> Option<Task> {
    let mut task = Task { session_id: session_id(row), ..super::task(row)? };
    task.request_id = task.run_id.find(":manual:").map(|colon| task.run_id[colon + 1..].into());
    row.get("detail_json").bytes().and_then(RunLogEntry::parse).inspect(|logged| logged.complete(&mut task));
    // Up to 2026.7 the row knows a timeout only by words that the host has since changed.
    if let Some(end) = &mut task.end
        && end.outcome == Outcome::Failed
        && end.error.as_ref().is_some_and(|error| error.starts_with("cron: job execution timed out"))
    {
        end.outcome = Outcome::TimedOut;
    }
    Some(task)
}

impl RunLogEntry {
    fn parse(bytes: &[u8]) -> Option<Self> {
        json::object(&json::text(bytes)).ok()
    }

    /// Fills in what the task's row lacks, and corrects its outcome.
    fn complete(&self, task: &mut Task) {
        task.session_id = self.session_id.0.clone().or(task.session_id.take());
        task.request_id = task.request_id.take().or(self.run_id.0.clone());
        task.model.clone_from(&self.model.0);
        task.usage = self.usage.0.as_ref().and_then(Tokens::usage);
        match (self.status.0.as_deref(), &mut task.end) {
            // The row also fails if only the delivery of the answer did.
            (Some("ok"), Some(end)) if end.outcome == Outcome::Failed => end.outcome = Outcome::Ok,
            (Some("skipped"), Some(end)) => {
                end.outcome = Outcome::Cancelled;
                end.error = Some(
                    end.error.take().map_or("The run was skipped.".into(), |why| format!("The run was skipped: {why}")),
                );
            }
            _ => {}
        }
    }
}
