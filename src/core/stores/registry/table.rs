//! `subagent_runs` in `state/openclaw.sqlite`: 2026.6 and later.

use std::path::Path;

use super::payload::{self, Identity};
use super::{Registry, readable};
use crate::Result;
use crate::disk::sqlite::{Cell, Database};
use crate::disk::{Disk, json};
use crate::facts::{Listing, Run};
use crate::key::SessionKey;
use crate::stores::Search;

const IDENTITY: &str = "run_id, child_session_key, requester_session_key, created_at";

pub struct Table(pub Database);

impl Table {
    fn select(&self, disk: &mut Disk, column: &str, key: &SessionKey) -> Result<Vec<Result<Run, String>>> {
        let sql = format!(
            "SELECT {IDENTITY}, payload_json FROM subagent_runs WHERE {column} = ?1 ORDER BY created_at DESC LIMIT 256"
        );
        let found = disk.query(&self.0, &sql, &[Cell::from(&**key)])?;
        let run = |row: &Vec<Cell>| {
            let identity = identity(row).ok_or("it has no id or time")?;
            payload::parse(identity, &json::text(row[4].bytes().unwrap_or_default()))
        };
        Ok(found.rows.iter().map(run).collect())
    }
}

impl Registry for Table {
    fn path(&self) -> &Path {
        &self.0.path
    }

    fn runs(&self, disk: &mut Disk, key: &SessionKey) -> Result<Vec<Run>> {
        readable(self.path(), key, self.select(disk, "child_session_key", key)?.into_iter())
    }

    fn children(&self, disk: &mut Disk, parent: &SessionKey) -> Result<Vec<Run>> {
        Ok(self.select(disk, "requester_session_key", parent)?.into_iter().flatten().collect())
    }

    fn search(&self, disk: &mut Disk, search: &Search) -> Result<Vec<Listing>> {
        let filter = match search {
            Search::Key(_) => "child_session_key = ?1",
            Search::Run(_) => "run_id = ?1",
            Search::Text(_) => {
                "instr(fold(child_session_key), ?1) OR instr(fold(name), ?1) OR ?1 IN (fold(run_id), fold(spawn_id))"
            }
            Search::ChildrenOf(_) => "requester_session_key = ?1",
            Search::All => "1",
        };
        let [name, spawn_id, spawned_at] = ["label", "taskRunId", "sessionStartedAt"].map(|field| {
            let value =
                format!("coalesce(payload_json ->> '$.{field}', payload_json ->> '$.parentCompletion.{field}')");
            format!("CASE WHEN json_valid(payload_json) THEN {value} END")
        });
        let sql = format!(
            "SELECT {IDENTITY}, {name} AS name, {spawn_id} AS spawn_id, {spawned_at} FROM subagent_runs WHERE {filter}"
        );
        let found = disk.query(&self.0, &sql, &search.params())?;
        let listing = |row: &Vec<Cell>| {
            let identity = identity(row)?;
            let spawned_at = row[6].time().unwrap_or(identity.created_at);
            Some(identity.listing(row[4].name(), row[5].name().map(|id| (id, spawned_at))))
        };
        Ok(found.rows.iter().filter_map(listing).collect())
    }
}

fn identity(row: &[Cell]) -> Option<Identity> {
    Some(Identity { id: row[0].name()?, key: row[1].name()?, parent: row[2].name(), created_at: row[3].time()? })
}
