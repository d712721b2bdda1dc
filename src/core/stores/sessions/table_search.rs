//! Searches `session_nodes`. An entry weighs 12 to 16 KB, so a search of many sessions reads only the indexes.

use foldhash::HashMap;

use super::{Entry, entry};
use crate::Result;
use crate::disk::database::{Cell, Database};
use crate::disk::{Disk, json};
use crate::facts::Listing;
use crate::key::{RunId, SessionKey};
use crate::stores::transcript::{PROMPT_KEY_SUFFIX, archive};
use crate::stores::{Search, sql};
use crate::time::Time;

/// How many of the latest entries are read for what no index holds.
const LATEST_ENTRIES: usize = 64;

pub fn search(disk: &mut Disk, database: &Database, search: &Search) -> Result<Vec<Listing>> {
    let parent = mirrored(database, "spawned_by", "spawnedBy");
    match search {
        Search::Key(key) => entries(disk, database, "WHERE session_key = ?1", &[Cell::from(&**key)]),
        Search::Prefix(prefix) => {
            let sql = "SELECT session_key FROM session_nodes WHERE session_key >= ?1 AND session_key < ?2";
            let found = disk.query(database, sql, &sql::prefix_range(prefix))?;
            Ok(found.rows.iter().filter_map(|row| Some(Listing::new(row[0].name()?, Time(0)))).collect())
        }
        Search::ChildrenOf(key, Some(since)) => {
            let filter = format!(
                "WHERE session_key IN (SELECT session_key FROM session_nodes WHERE updated_at >= ?2)
                   AND session_key IN (SELECT session_key FROM session_nodes WHERE {parent} = ?1)"
            );
            entries(disk, database, &filter, &[Cell::from(&**key), Cell::Integer(since.0)])
        }
        Search::ChildrenOf(key, None) => {
            let sql = format!("SELECT session_key FROM session_nodes WHERE {parent} = ?1");
            let child =
                |row: &Vec<Cell>| Some(Listing { parent: Some(key.clone()), ..Listing::new(row[0].name()?, Time(0)) });
            Ok(disk.query(database, &sql, &[Cell::from(&**key)])?.rows.iter().filter_map(child).collect())
        }
        Search::Recent(since) => {
            let filter = format!("WHERE updated_at >= ?1 ORDER BY updated_at DESC LIMIT {LATEST_ENTRIES}");
            let mut listings = entries(disk, database, &filter, &[Cell::Integer(since.0)])?;
            if listings.len() == LATEST_ENTRIES {
                let sql = format!("SELECT session_key, updated_at, {parent} FROM session_nodes WHERE updated_at >= ?1");
                let brief = |row: &Vec<Cell>| {
                    Some(Listing { parent: row[2].name(), ..Listing::new(row[0].name()?, row[1].time()?) })
                };
                listings.extend(disk.query(database, &sql, &[Cell::Integer(since.0)])?.rows.iter().filter_map(brief));
            }
            Ok([listings, queued(disk, database)?].concat())
        }
        Search::Archived(key) => {
            let archive = archive::id_of(disk, database, key, None)?;
            Ok(Vec::from_iter(archive.map(|(id, at)| Listing { archive: Some(id), ..Listing::new(key.clone(), at) })))
        }
        Search::Prompted(id) => prompted(disk, database, id),
        Search::All => Ok([all(disk, database, &parent)?, queued(disk, database)?].concat()),
        Search::Run(_) => Ok(Vec::new()),
    }
}

/// A column that mirrors a field of the entry, where the release has it.
fn mirrored(database: &Database, column: &str, field: &str) -> String {
    if database.has_column("session_nodes", column) {
        column.into()
    } else {
        sql::json_text(database, "entry_json", &[field])
    }
}

fn entries(disk: &mut Disk, database: &Database, filter: &str, params: &[Cell]) -> Result<Vec<Listing>> {
    let found = disk.query(database, &format!("SELECT session_key, entry_json FROM session_nodes {filter}"), params)?;
    Ok(found.rows.iter().filter_map(|row| listing(row)).collect())
}

/// From a row that starts with a key and its entry.
fn listing(row: &[Cell]) -> Option<Listing> {
    let entry = Entry::parse(&json::text(row[1].bytes().unwrap_or_default()));
    Some(entry::listing(row[0].name()?, entry.as_ref().ok()))
}

/// One query for each column, since each has an index of its own.
fn all(disk: &mut Disk, database: &Database, parent: &str) -> Result<Vec<Listing>> {
    let mut select = |column: &str| {
        disk.query(
            database,
            &format!("SELECT session_key, {column} FROM session_nodes WHERE {column} IS NOT NULL"),
            &[],
        )
    };
    let (updates, parents) = (select("updated_at")?, select(parent)?);
    let (labels, statuses) =
        (select(&mirrored(database, "label", "label"))?, select(&mirrored(database, "status", "status"))?);
    let [parents, labels, statuses] = [&parents, &labels, &statuses]
        .map(|found| found.rows.iter().map(|row| (row[0].bytes(), &row[1])).collect::<HashMap<_, _>>());
    let listing = |row: &Vec<Cell>| {
        let (key, bytes): (SessionKey, _) = (row[0].name()?, row[0].bytes());
        Some(Listing {
            parent: parents.get(&bytes).and_then(|parent| parent.name()),
            names: labels.get(&bytes).and_then(|label| entry::name(&key, &label.text()?)).into_iter().collect(),
            is_open: !statuses
                .get(&bytes)
                .is_some_and(|status| matches!(status.bytes(), Some(b"done" | b"failed" | b"killed" | b"timeout"))),
            ..Listing::new(key, row[1].time().unwrap_or(Time(0)))
        })
    };
    Ok(updates.rows.iter().filter_map(listing).collect())
}

/// The messages that await their turn (2026.9 on). The host deletes each as it takes it up.
fn queued(disk: &mut Disk, database: &Database) -> Result<Vec<Listing>> {
    if !database.has_column("session_pending_inputs", "accepted_at") {
        return Ok(Vec::new());
    }
    let found =
        disk.query(database, "SELECT session_key, run_id, accepted_at, state FROM session_pending_inputs", &[])?;
    let listing = |row: &Vec<Cell>| {
        let (at, is_open) = (row[2].time()?, row[3].bytes() == Some(b"queued"));
        Some(Listing { runs: vec![(row[1].name()?, at)], is_open, ..Listing::new(row[0].name()?, at) })
    };
    Ok(found.rows.iter().filter_map(listing).collect())
}

fn prompted(disk: &mut Disk, database: &Database, id: &RunId) -> Result<Vec<Listing>> {
    let (prompts, is_its_prompt, mark) =
        if database.has_column("transcript_event_identities", "message_idempotency_key") {
            ("transcript_event_identities", "message_idempotency_key = ?1".into(), format!("{id}{PROMPT_KEY_SUFFIX}"))
        } else {
            ("transcript_events", sql::contains(database, "event_json", "?1"), format!("\"{id}{PROMPT_KEY_SUFFIX}\""))
        };
    // A session that has been given a new transcript keeps its earlier ones as windows.
    let (owners, owned) = if database.has_column("session_windows", "session_key") {
        ("session_windows", "session_id")
    } else {
        ("session_nodes", "current_session_id")
    };
    let sql = format!(
        "SELECT (SELECT session_key FROM {owners} AS owner WHERE owner.{owned} = prompt.session_id LIMIT 1), created_at
         FROM {prompts} AS prompt WHERE {is_its_prompt}"
    );
    let listing = |row: &Vec<Cell>| {
        Some(Listing { runs: vec![(id.clone(), row[1].time()?)], ..Listing::new(row[0].name()?, row[1].time()?) })
    };
    let by_prompt: Vec<_> =
        disk.query(database, &sql, &[Cell::from(&*mark)])?.rows.iter().filter_map(listing).collect();
    if !by_prompt.is_empty() {
        return Ok(by_prompt);
    }
    // A turn that came over HTTP or from a channel has another id than its prompt, and only its entry names that.
    let filter = format!(
        "WHERE session_key IN (SELECT session_key FROM session_nodes ORDER BY updated_at DESC LIMIT {LATEST_ENTRIES}) AND {}",
        sql::contains(database, "entry_json", "?1")
    );
    entries(disk, database, &filter, &[Cell::from(&**id)])
}
