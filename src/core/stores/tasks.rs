//! The task ledger, `task_runs`: in `tasks/runs.sqlite` on 2026.5, then in `state/openclaw.sqlite`.
//! From 2026.9.7 nothing writes it, and its rows stay as they were.

use super::Search;
use super::transcript::answer_from_copy;
use crate::disk::Disk;
use crate::disk::sqlite::{Cell, Database};
use crate::facts::{Answer, End, Listing, Outcome, Task, TaskKind};
use crate::home::Layout;
use crate::key::SessionKey;
use crate::{Error, Result};

/// An ACP row's summary stops after this many UTF-16 units.
const ACP_SUMMARY_UNITS: usize = 240;
const IDENTITY: [&str; 6] = ["runtime", "run_id", "child_session_key", "owner_key", "label", "created_at"];
const DETAIL: [&str; 6] = ["status", "ended_at", "error", "progress_summary", "delivery_status", "task"];

pub fn open(disk: &mut Disk, layout: &Layout) -> Result<Option<Database>> {
    if let Some(state) = layout.database(disk, &layout.state_database())? {
        // Beside a newer registry, the old ledger is a leftover.
        if state.has_table("task_runs") || state.has_table("subagent_runs") {
            return Ok(state.has_table("task_runs").then_some(state));
        }
    }
    match layout.database(disk, &layout.task_database())? {
        Some(ledger) if !ledger.has_table("task_runs") => {
            Err(Error::unknown_shape(&ledger.path, "it has no table task_runs"))
        }
        ledger => Ok(ledger),
    }
}

pub fn of_session(disk: &mut Disk, ledger: &Database, key: &SessionKey) -> Result<Vec<Task>> {
    let detail = DETAIL.map(|column| match column {
        _ if !ledger.has_column("task_runs", column) => "NULL",
        "task" => "substr(task, 1, 200)",
        _ => column,
    });
    let sql = format!(
        "SELECT {}, {} FROM task_runs WHERE child_session_key = ?1 ORDER BY created_at DESC LIMIT 64",
        IDENTITY.join(", "),
        detail.join(", ")
    );
    Ok(disk.query(ledger, &sql, &[Cell::from(&**key)])?.rows.iter().filter_map(|row| task(row)).collect())
}

pub fn search(disk: &mut Disk, ledger: &Database, search: &Search) -> Result<Vec<Listing>> {
    let filter = match search {
        Search::Key(_) => "child_session_key = ?1",
        Search::Run(_) => "run_id = ?1",
        Search::Text(_) => "instr(fold(child_session_key), ?1) OR instr(fold(label), ?1) OR fold(run_id) = ?1",
        Search::ChildrenOf(_) => "owner_key = ?1 AND runtime IN ('subagent', 'acp') AND child_session_key != ?1",
        Search::All => "1",
    };
    let sql = format!("SELECT {} FROM task_runs WHERE {filter}", IDENTITY.join(", "));
    Ok(disk.query(ledger, &sql, &search.params())?.rows.iter().filter_map(|row| listing(row)).collect())
}

fn kind(row: &[Cell]) -> TaskKind {
    match row[0].bytes() {
        Some(b"subagent") => TaskKind::Subagent,
        Some(b"acp") => TaskKind::Acp,
        _ => TaskKind::Turn,
    }
}

fn listing(row: &[Cell]) -> Option<Listing> {
    let (key, began_at): (SessionKey, _) = (row[2].name()?, row[5].time()?);
    Some(Listing {
        // A turn's row names the session itself as its owner.
        parent: row[3].name().filter(|owner| *owner != key && kind(row) != TaskKind::Turn),
        key,
        label: row[4].name(),
        runs: row[1].name().map(|id| (id, began_at)).into_iter().collect(),
        began_at,
        ended_at: None,
    })
}

fn task(row: &[Cell]) -> Option<Task> {
    let Listing { label, began_at, .. } = listing(row)?;
    let outcome = match row[6].bytes()? {
        b"succeeded" => Some(Outcome::Ok),
        b"failed" => Some(Outcome::Failed),
        b"timed_out" => Some(Outcome::TimedOut),
        b"cancelled" => Some(Outcome::Cancelled),
        b"lost" => Some(Outcome::Lost),
        _ => None,
    };
    let copy = row[9].text().map(|text| match answer_from_copy(&text) {
        Answer::Whole(text) if kind(row) == TaskKind::Acp && text.encode_utf16().count() >= ACP_SUMMARY_UNITS - 3 => {
            Answer::Cut(text)
        }
        answer => answer,
    });
    Some(Task {
        kind: kind(row),
        run_id: row[1].name(),
        label,
        prompt: row[11].name().unwrap_or_default(),
        created_at: began_at,
        end: outcome.map(|outcome| End { at: row[7].time(), outcome, error: row[8].name() }),
        announced: row[10].bytes() == Some(b"delivered"),
        copy,
    })
}
