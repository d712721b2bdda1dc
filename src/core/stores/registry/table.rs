//! `subagent_runs` in `state/openclaw.sqlite`: 2026.6 and later.

use std::path::Path;

use super::payload::{self, Identity};
use super::{Registry, readable};
use crate::Result;
use crate::disk::database::{Cell, Database};
use crate::disk::{Disk, json};
use crate::facts::{Listing, RegistryRow};
use crate::key::SessionKey;
use crate::stores::{Search, sql};
use crate::time::Time;

const IDENTITY: &str = "run_id, child_session_key, requester_session_key, created_at";
/// A parent's older children cannot matter to its own verdict.
const NEWEST_CHILDREN: usize = 256;

pub struct RunsTable(pub Database);

impl RunsTable {
    /// Newest first. `from` may name a subquery.
    fn select(
        &self,
        disk: &mut Disk,
        from: &str,
        filter: &str,
        params: &[Cell],
    ) -> Result<Vec<(Identity, Result<RegistryRow, String>)>> {
        let sql = format!("SELECT {IDENTITY}, payload_json FROM {from} WHERE {filter} ORDER BY created_at DESC");
        let parse = |row: &Vec<Cell>| {
            Some((identity(row)?, payload::parse(identity(row)?, &json::text(row[4].bytes().unwrap_or_default()))))
        };
        Ok(disk.query(&self.0, &sql, params)?.rows.iter().filter_map(parse).collect())
    }

    /// 2026.9 may keep the whole record one level down.
    fn field(&self, extract: fn(&Database, &str, &[&str]) -> String, name: &str) -> String {
        let [own, nested] =
            [&[name][..], &["parentCompletion", name]].map(|path| extract(&self.0, "payload_json", path));
        format!("coalesce({own}, {nested})")
    }

    fn is_not_cleaned_up_by(&self, time: &str) -> String {
        format!("coalesce({}, {time}) >= {time}", self.field(sql::json_number, "cleanupCompletedAt"))
    }

    /// For many rows: only what a listing needs leaves the database.
    fn list_briefly(&self, disk: &mut Disk, filter: &str, params: &[Cell]) -> Result<Vec<Listing>> {
        let texts = ["label", "taskName", "taskRunId"].map(|name| self.field(sql::json_text, name)).join(", ");
        let times =
            ["sessionStartedAt", "cleanupCompletedAt"].map(|name| self.field(sql::json_number, name)).join(", ");
        let found = disk.query(
            &self.0,
            &format!("SELECT {IDENTITY}, {texts}, {times} FROM subagent_runs WHERE {filter}"),
            params,
        )?;
        let listing = |row: &Vec<Cell>| {
            let mut listing = identity(row)?.listing();
            listing.names = row[4..6].iter().filter_map(Cell::name).collect();
            listing.runs.extend(row[6].name().map(|id| (id, row[7].time().unwrap_or(listing.active_at))));
            (listing.is_open, listing.active_at) =
                (row[8].time().is_none(), row[8].time().unwrap_or(listing.active_at));
            Some(listing)
        };
        Ok(found.rows.iter().filter_map(listing).collect())
    }
}

impl Registry for RunsTable {
    fn path(&self) -> &Path {
        &self.0.path
    }

    fn rows(&self, disk: &mut Disk, key: &SessionKey) -> Result<Vec<RegistryRow>> {
        let rows = self.select(disk, "subagent_runs", "child_session_key = ?1", &[Cell::from(&**key)])?;
        readable(self.path(), key, rows.into_iter().map(|(_, row)| row))
    }

    fn children(&self, disk: &mut Disk, parent: &SessionKey, since: Time) -> Result<Vec<RegistryRow>> {
        let newest = format!(
            "(SELECT {IDENTITY}, payload_json FROM subagent_runs WHERE requester_session_key = ?1
              ORDER BY created_at DESC LIMIT {NEWEST_CHILDREN}) AS newest"
        );
        let rows = self.select(
            disk,
            &newest,
            &self.is_not_cleaned_up_by("?2"),
            &[Cell::from(&**parent), Cell::Integer(since.0)],
        )?;
        Ok(rows.into_iter().filter_map(|(_, row)| row.ok()).collect())
    }

    fn search(&self, disk: &mut Disk, search: &Search) -> Result<Vec<Listing>> {
        let (filter, params) = match search {
            Search::Key(key) => ("child_session_key = ?1".into(), vec![Cell::from(&**key)]),
            Search::Run(id) => ("run_id = ?1".into(), vec![Cell::from(&**id)]),
            Search::ChildrenOf(parent, Some(since)) => {
                let filter = format!("requester_session_key = ?1 AND {}", self.is_not_cleaned_up_by("?2"));
                (filter, vec![Cell::from(&**parent), Cell::Integer(since.0)])
            }
            // No index starts with the time, and this way only an index is scanned.
            Search::Recent(since) => (
                "run_id IN (SELECT run_id FROM subagent_runs WHERE created_at >= ?1)".into(),
                vec![Cell::Integer(since.0)],
            ),
            Search::Prefix(prefix) => {
                let range = sql::prefix_range(prefix);
                return self.list_briefly(disk, "child_session_key >= ?1 AND child_session_key < ?2", &range);
            }
            Search::ChildrenOf(parent, None) => {
                return self.list_briefly(disk, "requester_session_key = ?1", &[Cell::from(&**parent)]);
            }
            Search::All => return self.list_briefly(disk, "TRUE", &[]),
            Search::Archived(_) | Search::Prompted(_) => return Ok(Vec::new()),
        };
        let rows = self.select(disk, "subagent_runs", &filter, &params)?;
        Ok(rows
            .into_iter()
            .map(|(identity, row)| row.as_ref().map_or_else(|_| identity.listing(), payload::listing))
            .collect())
    }
}

fn identity(row: &[Cell]) -> Option<Identity> {
    Some(Identity { id: row[0].name()?, key: row[1].name()?, parent: row[2].name(), created_at: row[3].time()? })
}
