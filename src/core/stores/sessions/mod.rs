//! An agent's sessions: an entry for each, and the way to its transcript.

mod entry;
mod file;
mod table;
mod table_search;

use std::path::Path;
use std::sync::Arc;

pub use self::entry::Entry;
use super::Search;
use super::transcript::Reach;
use crate::disk::Disk;
use crate::disk::database::Database;
use crate::facts::{Listing, Message, Task, Transcript};
use crate::home::Layout;
use crate::key::{RunId, SessionKey};
use crate::time::Time;
use crate::{Error, Result};

pub trait Sessions {
    fn path(&self) -> &Path;
    fn entry(&self, disk: &mut Disk, key: &SessionKey) -> Result<Option<Entry>>;
    fn transcript(&self, disk: &mut Disk, entry: &Entry, reach: Reach) -> Result<Transcript>;
    /// When the prompt that bears this id was written, where an index knows.
    fn prompted_at(&self, _: &mut Disk, _: &Entry, _: &RunId) -> Result<Option<Time>> {
        Ok(None)
    }
    /// The notes of aborted turns that the host keeps beside the transcript which the session had at `at`.
    fn abort_notes(&self, _: &mut Disk, _: &SessionKey, _: Option<&Entry>, _at: Time) -> Result<Vec<Message>> {
        Ok(Vec::new())
    }
    /// A transcript that no entry need name any more, whether or not it is archived.
    fn transcript_by_id(&self, disk: &mut Disk, session_id: &str, reach: Reach) -> Result<Option<Transcript>>;
    /// The transcript that the session had at `at`, if it has since been given a new one. With no time, the last
    /// one with a run before its present one.
    fn earlier_transcript(
        &self,
        disk: &mut Disk,
        key: &SessionKey,
        entry: &Entry,
        at: Option<Time>,
        reach: Reach,
    ) -> Result<Option<Transcript>>;
    /// The transcript of a session that was deleted, some time after `since`.
    fn archive(
        &self,
        disk: &mut Disk,
        key: &SessionKey,
        tasks: &[Task],
        since: Option<Time>,
        reach: Reach,
    ) -> Result<Option<Transcript>>;
    /// The key and id of each archive from `since` on, where finding one by its key takes a scan.
    fn archives(&self, _: &mut Disk, _since: Time) -> Result<Vec<(SessionKey, Arc<str>)>> {
        Ok(Vec::new())
    }
    fn search(&self, disk: &mut Disk, search: &Search) -> Result<Vec<Listing>>;
}

/// The agent's live stores. Where the table exists, `sessions.json` is a leftover.
pub fn open(disk: &mut Disk, layout: &Layout, agent: &str) -> Result<Vec<Box<dyn Sessions>>> {
    let places = layout.session_stores(agent);
    let mut stores: Vec<Box<dyn Sessions>> = Vec::new();
    let mut of_unknown_shape = None;
    for path in &places.databases {
        match layout.database(disk, path)? {
            Some(database) if database.has_table("session_nodes") => {
                stores.push(Box::new(table::SessionsTable(database)))
            }
            Some(database) if !predates_sessions(&database) => of_unknown_shape = Some(path),
            _ => {}
        }
    }
    if stores.is_empty() {
        for path in places.indexes {
            stores.extend(file::IndexFile::open(disk, path)?.map(|file| Box::new(file) as Box<dyn Sessions>));
        }
    }
    match of_unknown_shape {
        Some(path) if stores.is_empty() => Err(Error::unknown_shape(path, "it has no table session_nodes")),
        _ => Ok(stores),
    }
}

/// 2026.6 and 2026.7 already have an agent database, for credentials and caches only.
fn predates_sessions(database: &Database) -> bool {
    let is_about = |table: &str, topics: &[&str]| topics.iter().any(|topic| table.starts_with(topic));
    database.tables().any(|table| is_about(table, &["auth_", "cache_", "memory_"]))
        && !database.tables().any(|table| is_about(table, &["session", "transcript"]))
}

/// The entry, and the position of the store that has it.
pub fn find(disk: &mut Disk, stores: &[Box<dyn Sessions>], key: &SessionKey) -> Result<Option<(usize, Entry)>> {
    for (position, store) in stores.iter().enumerate() {
        if let Some(entry) = store.entry(disk, key)? {
            return Ok(Some((position, entry)));
        }
    }
    Ok(None)
}
