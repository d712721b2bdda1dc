//! The task ledger, `task_runs`: in `tasks/runs.sqlite` on 2026.5, then in `state/openclaw.sqlite`.
//! From 2026.9.7 only cron writes it, and its other rows stay as they were.

pub mod cron;

use super::transcript::answer_from_copy;
use super::{Search, sql};
use crate::disk::Disk;
use crate::disk::database::{Cell, Database};
use crate::facts::{Answer, End, Listing, Outcome, Task, TaskKind};
use crate::home::Layout;
use crate::key::SessionKey;
use crate::time::Time;
use crate::{Error, Result};

/// An ACP row's summary stops after this many UTF-16 units.
const ACP_SUMMARY_UNITS: usize = 240;
/// How many of a session's newest rows are read, and of those from a given time on.
const ROWS: usize = 32;
/// Codex's own children have a row and no session, so their run's id stands for a key.
const IS_CODEX_CHILD: &str = "task_kind = 'codex-native'";

pub struct Ledger(pub Database);

/// The cells of a row, by their columns' names. A column that a release lacks is null.
struct LedgerRow<'a>(&'a [&'a str], &'a [Cell]);

/// The columns that a search reads, and then the others.
const LISTED: [&str; 11] = [
    "runtime",
    "task_kind",
    "source_id",
    "agent_id",
    "run_id",
    "child_session_key",
    "owner_key",
    "requester_session_key",
    "label",
    "created_at",
    "ended_at",
];
const DETAILS: [&str; 8] = [
    "status",
    "error",
    "progress_summary",
    "terminal_summary",
    "delivery_status",
    "task",
    "tool_use_count",
    "detail_json",
];

pub fn open(disk: &mut Disk, layout: &Layout) -> Result<Option<Ledger>> {
    if let Some(state) = layout.database(disk, &layout.state_database())? {
        // Beside a newer registry, the old ledger is a leftover.
        if state.has_table("task_runs") || state.has_table("subagent_runs") {
            return Ok(state.has_table("task_runs").then_some(Ledger(state)));
        }
    }
    match layout.database(disk, &layout.task_database())? {
        Some(ledger) if !ledger.has_table("task_runs") => {
            Err(Error::unknown_shape(&ledger.path, "it has no table task_runs"))
        }
        ledger => Ok(ledger.map(Ledger)),
    }
}

impl Ledger {
    /// Newest first: the latest rows, and the first ones from `since` on.
    pub fn of_session(&self, disk: &mut Disk, key: &SessionKey, since: Option<Time>) -> Result<Vec<Task>> {
        // A cron row names the session that made the job, or one run of it.
        let filter = format!("{} AND runtime != 'cron'", self.is_of_session(key));
        self.newest_and_since(disk, &filter, key, since, ROWS, task)
    }

    pub fn search(&self, disk: &mut Disk, search: &Search) -> Result<Vec<Listing>> {
        let (filter, params) = match search {
            Search::Key(key) => (self.is_of_session(key), vec![Cell::from(&**key)]),
            Search::Run(id) => ("run_id = ?1".into(), vec![Cell::from(&**id)]),
            Search::Prefix(prefix) => {
                let range = sql::prefix_range(prefix).to_vec();
                ("child_session_key >= ?1 AND child_session_key < ?2".into(), range)
            }
            Search::ChildrenOf(parent, since) => {
                let of_codex = if self.has("task_kind") {
                    format!("requester_session_key = ?1 AND {IS_CODEX_CHILD}")
                } else {
                    "FALSE".into()
                };
                let spawned = "owner_key = ?1 AND runtime IN ('subagent', 'acp') AND child_session_key != ?1";
                let filter = format!("({spawned} OR {of_codex}) AND coalesce(ended_at, ?2) >= ?2");
                (filter, vec![Cell::from(&**parent), Cell::Integer(since.map_or(0, |since| since.0))])
            }
            Search::Recent(since) => ("last_event_at >= ?1".into(), vec![Cell::Integer(since.0)]),
            Search::All => ("TRUE".into(), Vec::new()),
            Search::Archived(_) | Search::Prompted(_) => return Ok(Vec::new()),
        };
        self.select(disk, &LISTED, &filter, &params, listing)
    }

    fn has(&self, column: &str) -> bool {
        self.0.has_column("task_runs", column)
    }

    fn is_of_session(&self, key: &SessionKey) -> String {
        if key.agent().is_none() && self.has("task_kind") {
            format!("(child_session_key = ?1 OR run_id = ?1 AND {IS_CODEX_CHILD})")
        } else {
            "child_session_key = ?1".into()
        }
    }

    fn newest_and_since<T: PartialEq>(
        &self,
        disk: &mut Disk,
        filter: &str,
        name: &str,
        since: Option<Time>,
        count: usize,
        read: fn(&LedgerRow) -> Option<T>,
    ) -> Result<Vec<T>> {
        let columns = [&LISTED[..], &DETAILS].concat();
        let newest = format!("{filter} ORDER BY created_at DESC LIMIT {count}");
        let mut rows = self.select(disk, &columns, &newest, &[name.into()], read)?;
        if let Some(since) = since.filter(|_| rows.len() == count) {
            let first = format!("{filter} AND created_at >= ?2 ORDER BY created_at LIMIT {count}");
            let mut older = self.select(disk, &columns, &first, &[name.into(), Cell::Integer(since.0)], read)?;
            older.retain(|row| !rows.contains(row));
            rows.extend(older.into_iter().rev());
        }
        Ok(rows)
    }

    fn select<T>(
        &self,
        disk: &mut Disk,
        columns: &[&str],
        filter: &str,
        params: &[Cell],
        read: fn(&LedgerRow) -> Option<T>,
    ) -> Result<Vec<T>> {
        let selected = columns.iter().map(|column| match *column {
            column if !self.has(column) => "NULL",
            "task" => "substr(task, 1, 200)",
            column => column,
        });
        let sql = format!("SELECT {} FROM task_runs WHERE {filter}", selected.collect::<Vec<_>>().join(", "));
        Ok(disk
            .query(&self.0, &sql, params)?
            .rows
            .iter()
            .filter_map(|cells| read(&LedgerRow(columns, cells)))
            .collect())
    }
}

impl LedgerRow<'_> {
    fn get(&self, column: &str) -> &Cell {
        self.0.iter().position(|name| *name == column).map_or(&Cell::Null, |index| &self.1[index])
    }

    fn kind(&self) -> TaskKind {
        match self.get("runtime").bytes() {
            _ if self.is_codex_child() => TaskKind::Subagent,
            Some(b"subagent") => TaskKind::Subagent,
            Some(b"acp") => TaskKind::Acp,
            Some(b"cron") => TaskKind::Cron,
            _ => TaskKind::Turn,
        }
    }

    fn is_codex_child(&self) -> bool {
        self.get("task_kind").bytes() == Some(b"codex-native")
    }

    fn parent(&self) -> Option<SessionKey> {
        let owner = self.get(if self.is_codex_child() { "requester_session_key" } else { "owner_key" });
        // A turn's row names the session itself as its owner.
        let is_spawn =
            matches!(self.kind(), TaskKind::Subagent | TaskKind::Acp) && owner != self.get("child_session_key");
        owner.name().filter(|_| is_spawn)
    }
}

fn listing(row: &LedgerRow) -> Option<Listing> {
    let (created_at, ended_at) = (row.get("created_at").time()?, row.get("ended_at").time());
    let key = row.get("child_session_key").name().or_else(|| row.get("run_id").name().filter(|_| row.is_codex_child()));
    let listing = |key| Listing {
        parent: row.parent(),
        names: row.get("label").name().into_iter().collect(),
        runs: row.get("run_id").name().map(|id| (id, created_at)).into_iter().collect(),
        is_open: ended_at.is_none(),
        ..Listing::new(key, ended_at.unwrap_or(created_at))
    };
    if row.kind() == TaskKind::Cron { cron::listing(row, listing) } else { key.map(listing) }
}

fn task(row: &LedgerRow) -> Option<Task> {
    let (kind, ended_at, error) = (row.kind(), row.get("ended_at").time(), row.get("error").name::<String>());
    let outcome = match row.get("status").bytes()? {
        b"succeeded" => Some(Outcome::Ok),
        b"failed" => Some(Outcome::Failed),
        b"timed_out" => Some(Outcome::TimedOut),
        b"cancelled" => Some(Outcome::Cancelled),
        b"lost" => Some(Outcome::Lost),
        b"queued" | b"running" => None,
        _ => ended_at.map(|_| Outcome::of_unknown_status(error.as_deref())),
    };
    let is_summed_up = kind == TaskKind::Cron || row.is_codex_child();
    let copy = row.get(if is_summed_up { "terminal_summary" } else { "progress_summary" }).text();
    let copy = copy.map(|text| match answer_from_copy(&text) {
        Answer::Whole(text) if kind == TaskKind::Acp && text.encode_utf16().count() >= ACP_SUMMARY_UNITS - 3 => {
            Answer::Cut(text)
        }
        answer => answer,
    });
    Some(Task {
        kind,
        run_id: row.get("run_id").name()?,
        parent: row.parent(),
        label: row.get("label").name(),
        prompt: row.get("task").name().unwrap_or_default(),
        created_at: row.get("created_at").time()?,
        end: outcome.map(|outcome| End { at: ended_at, outcome, error }),
        announced: row.get("delivery_status").bytes() == Some(b"delivered"),
        copy,
        tool_calls: row.get("tool_use_count").integer().and_then(|count| count.try_into().ok()),
        session_id: None,
        request_id: None,
        model: None,
        usage: None,
    })
}
