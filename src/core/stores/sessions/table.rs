//! `session_nodes` in `agents/<id>/agent/openclaw-agent.sqlite`: 2026.8 and later.

use std::path::Path;

use super::{Entry, Sessions, entry};
use crate::Result;
use crate::disk::sqlite::{Cell, Database};
use crate::disk::{Disk, json};
use crate::facts::{Facts, Listing, Transcript};
use crate::key::SessionKey;
use crate::stores::Search;
use crate::stores::transcript::{self, PROMPT_OF_RUN, Reach};

/// Run ids hold a UUID. Shorter text is not worth a scan of every entry.
const RUN_ID_CHARS: usize = 32;

pub struct Table(pub Database);

impl Table {
    /// The run id and time of a message that awaits its turn (2026.9 on).
    fn waiting_input(&self) -> &'static str {
        if !self.0.has_column("session_pending_inputs", "consumed_event_id") {
            return "NULL";
        }
        "(SELECT json_array(run_id, accepted_at) FROM session_pending_inputs AS input
          WHERE input.session_key = ?1 AND input.session_id = current_session_id
            AND state = 'queued' AND consumed_event_id IS NULL ORDER BY seq DESC LIMIT 1)"
    }

    /// An entry names only its current run. One that is queued, or over, is found by its prompt.
    fn prompted_by(&self, disk: &mut Disk, run_id: &str) -> Result<Vec<Listing>> {
        let written = format!(
            "SELECT session_key, entry_json, prompt.created_at FROM session_nodes
             CROSS JOIN transcript_event_identities AS prompt
             ON prompt.session_id = current_session_id AND message_idempotency_key = ?1 || '{PROMPT_OF_RUN}'"
        );
        let queued = "SELECT session_key, entry_json, accepted_at FROM session_pending_inputs
                      CROSS JOIN session_nodes USING (session_key) WHERE run_id = ?1";
        let mut listings = Vec::new();
        for (table, column, sql) in [
            ("transcript_event_identities", "message_idempotency_key", &*written),
            ("session_pending_inputs", "accepted_at", queued),
        ] {
            if self.0.has_column(table, column) {
                let with_run =
                    |row: &Vec<Cell>| Some(Listing { runs: vec![(run_id.into(), row[2].time()?)], ..listing(row)? });
                listings.extend(disk.query(&self.0, sql, &[run_id.into()])?.rows.iter().filter_map(with_run));
            }
        }
        Ok(listings)
    }

    /// A column that mirrors a field of the entry, where the release has it.
    fn mirrored(&self, column: &str, field: &str) -> String {
        if self.0.has_column("session_nodes", column) {
            return column.into();
        }
        format!("CASE WHEN json_valid(entry_json) THEN entry_json ->> '$.{field}' END")
    }
}

impl Sessions for Table {
    fn path(&self) -> &Path {
        &self.0.path
    }

    fn entry(&self, disk: &mut Disk, key: &SessionKey) -> Result<Option<Entry>> {
        let sql = format!(
            "SELECT entry_json, current_session_id, {}, {} FROM session_nodes WHERE session_key = ?1",
            self.waiting_input(),
            transcript::table::count_and_head(&self.0)
        );
        let found = disk.query(&self.0, &sql, &[Cell::from(&**key)])?;
        let Some(row) = found.rows.first() else { return Ok(None) };
        let parsed = Entry::parse(&json::text(row[0].bytes().unwrap_or_default()));
        let mut entry = parsed.map_err(|reason| entry::damaged(self.path(), key, &reason))?;
        entry.session_id = row[1].name();
        entry.session.waiting_input = row[2].bytes().and_then(|pair| serde_json::from_slice(pair).ok());
        entry.message_count = row[3].integer().and_then(|count| count.try_into().ok()).unwrap_or(0);
        Ok(Some(entry))
    }

    fn transcript(&self, disk: &mut Disk, entry: &Entry, reach: Reach) -> Result<Transcript> {
        let tail = transcript::table::read(disk, &self.0, entry.session_id.as_deref().unwrap_or_default(), reach)?;
        Ok(Transcript { message_count: entry.message_count, ..tail })
    }

    fn archive(&self, disk: &mut Disk, facts: &Facts, reach: Reach) -> Result<Option<Transcript>> {
        transcript::archive::in_table(disk, &self.0, &facts.key, reach)
    }

    fn search(&self, disk: &mut Disk, search: &Search) -> Result<Vec<Listing>> {
        let by_key = match search {
            Search::Key(_) => "session_key = ?1",
            Search::Text(_) => "instr(fold(session_key), ?1)",
            Search::Run(_) | Search::ChildrenOf(_) => "0",
            Search::All => "1",
        };
        let filter = match search {
            Search::Text(text) => {
                let by_run = if text.len() >= RUN_ID_CHARS { "instr(entry_json, 'RunId\":\"' || ?1)" } else { "0" };
                format!("{by_key} OR instr(fold({}), ?1) OR {by_run}", self.mirrored("label", "label"))
            }
            Search::ChildrenOf(_) => format!("{} = ?1", self.mirrored("spawned_by", "spawnedBy")),
            _ => by_key.into(),
        };
        let mut sql = format!("SELECT session_key, entry_json FROM session_nodes WHERE {filter}");
        if matches!(search, Search::Key(_) | Search::Text(_)) && self.0.has_table("session_transcript_archives") {
            sql = format!("{sql} UNION ALL SELECT session_key, '' FROM session_transcript_archives WHERE {by_key}");
        }
        let found = disk.query(&self.0, &sql, &search.params())?;
        let mut listings: Vec<_> = found.rows.iter().filter_map(|row| listing(row)).collect();
        if let Search::Text(text) = search
            && text.len() >= RUN_ID_CHARS
            && !text.starts_with("agent:")
        {
            listings.extend(self.prompted_by(disk, text)?);
        }
        Ok(listings)
    }
}

/// From a row that starts with a key and its entry.
fn listing(row: &[Cell]) -> Option<Listing> {
    let entry = Entry::parse(&json::text(row[1].bytes().unwrap_or_default()));
    Some(entry::listing(row[0].name()?, entry.as_ref().ok()))
}
