//! `session_nodes` in `agents/<id>/agent/openclaw-agent.sqlite`: 2026.8 and later.

use std::path::Path;
use std::sync::Arc;

use super::{Entry, Sessions, entry, table_search};
use crate::Result;
use crate::disk::database::{Cell, Database};
use crate::disk::{Disk, json};
use crate::facts::{Listing, QueuedInput, Task, Transcript};
use crate::key::{RunId, SessionKey};
use crate::stores::Search;
use crate::stores::transcript::{self, PROMPT_KEY_SUFFIX, Reach, archive};
use crate::time::Time;

pub struct SessionsTable(pub Database);

impl SessionsTable {
    /// The messages that await their turn (2026.9 on), with the entry beside each so that the two agree.
    fn entry_sql(&self) -> String {
        let (input, join) = if self.keeps_queue() {
            let join = "LEFT JOIN session_pending_inputs AS input ON input.session_key = ?1
                        AND input.session_id = current_session_id AND consumed_event_id IS NULL";
            ("input.run_id, input.accepted_at, input.state", join)
        } else {
            ("NULL, NULL, NULL", "")
        };
        let count_and_last_seq = transcript::table::count_and_last_seq(&self.0, "current_session_id");
        format!(
            "SELECT entry_json, current_session_id, {input}, {count_and_last_seq} FROM session_nodes AS node {join} WHERE node.session_key = ?1"
        )
    }

    fn keeps_queue(&self) -> bool {
        self.0.has_column("session_pending_inputs", "consumed_event_id")
    }
}

impl Sessions for SessionsTable {
    fn path(&self) -> &Path {
        &self.0.path
    }

    fn entry(&self, disk: &mut Disk, key: &SessionKey) -> Result<Option<Entry>> {
        let found = disk.query(&self.0, &self.entry_sql(), &[Cell::from(&**key)])?;
        let Some(row) = found.rows.first() else { return Ok(None) };
        let parsed = Entry::parse(&json::text(row[0].bytes().unwrap_or_default()));
        let mut entry = parsed.map_err(|reason| entry::damaged(self.path(), key, &reason))?;
        let input = |row: &Vec<Cell>| {
            Some(QueuedInput {
                run_id: row[2].name()?,
                accepted_at: row[3].time()?,
                is_dropped: row[4].bytes() != Some(b"queued"),
            })
        };
        entry.session_id = row[1].name();
        entry.session.queue = self.keeps_queue().then(|| found.rows.iter().filter_map(input).collect());
        entry.message_count = count(&row[5]);
        Ok(Some(entry))
    }

    fn transcript(&self, disk: &mut Disk, entry: &Entry, reach: Reach) -> Result<Transcript> {
        transcript::table::read(
            disk,
            &self.0,
            entry.session_id.as_deref().unwrap_or_default(),
            entry.message_count,
            reach,
        )
    }

    fn prompted_at(&self, disk: &mut Disk, entry: &Entry, id: &RunId) -> Result<Option<Time>> {
        if !self.0.has_column("transcript_event_identities", "message_idempotency_key") {
            return Ok(None);
        }
        let sql =
            "SELECT created_at FROM transcript_event_identities WHERE session_id = ?1 AND message_idempotency_key = ?2";
        let params =
            [entry.session_id.as_deref().unwrap_or_default(), &format!("{id}{PROMPT_KEY_SUFFIX}")].map(Cell::from);
        Ok(disk.query_bulk(&self.0, sql, &params)?.rows.first().and_then(|row| row[0].time()))
    }

    fn transcript_by_id(&self, disk: &mut Disk, session_id: &str, reach: Reach) -> Result<Option<Transcript>> {
        let sql = format!("SELECT {}", transcript::table::count_and_last_seq(&self.0, "?1"));
        match disk.query(&self.0, &sql, &[session_id.into()])?.rows.first().filter(|row| row[1] != Cell::Null) {
            Some(row) => transcript::table::read(disk, &self.0, session_id, count(&row[0]), reach).map(Some),
            None => archive::by_id(disk, &self.0, session_id, reach),
        }
    }

    fn earlier_transcript(
        &self,
        disk: &mut Disk,
        key: &SessionKey,
        entry: &Entry,
        at: Option<Time>,
        reach: Reach,
    ) -> Result<Option<Transcript>> {
        // A reset keeps the transcript and notes itself there, so only a run of a known time can be in another.
        let Some(at) = at.filter(|_| self.0.has_column("session_windows", "session_key")) else { return Ok(None) };
        let sql = "SELECT session_id FROM session_windows WHERE session_key = ?1 AND created_at <= ?2 ORDER BY created_at DESC LIMIT 1";
        let found = disk.query(&self.0, sql, &[Cell::from(&**key), Cell::Integer(at.0)])?;
        match found.rows.first().and_then(|row| row[0].name::<String>()) {
            Some(id) if Some(&id) != entry.session_id.as_ref() => self.transcript_by_id(disk, &id, reach),
            _ => Ok(None),
        }
    }

    fn archive(
        &self,
        disk: &mut Disk,
        key: &SessionKey,
        _: &[Task],
        since: Option<Time>,
        reach: Reach,
    ) -> Result<Option<Transcript>> {
        let id = archive::id_of(disk, &self.0, key, since)?;
        id.map_or(Ok(None), |(id, _)| archive::by_id(disk, &self.0, &id, reach))
    }

    fn archives(&self, disk: &mut Disk, since: Time) -> Result<Vec<(SessionKey, Arc<str>)>> {
        archive::all_since(disk, &self.0, since)
    }

    fn search(&self, disk: &mut Disk, search: &Search) -> Result<Vec<Listing>> {
        table_search::search(disk, &self.0, search)
    }
}

fn count(cell: &Cell) -> usize {
    cell.integer().and_then(|count| count.try_into().ok()).unwrap_or(0)
}
