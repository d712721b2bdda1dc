//! What a reading depended on, and whether that still holds.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::database::protocol::{Answer, LogPosition, Version, Want, Written};
use super::database::{Anchor, Cell, Place, Query};
use super::file::Stamp;
use super::{Disk, Process};
use crate::Result;

/// Something that can change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub kind: Kind,
    pub path: Arc<Path>,
    /// Otherwise it is looked at on a slow timer.
    pub is_urgent: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    File,
    Folder,
    Sqlite,
    Postgres(Arc<Anchor>),
    Process(u32),
}

impl Source {
    /// The folder whose events tell of a change, if one is to be watched.
    pub fn folder(&self) -> Option<&Path> {
        match self.kind {
            Kind::Folder if self.is_urgent => Some(&self.path),
            Kind::File | Kind::Sqlite if self.is_urgent => self.path.parent(),
            _ => None,
        }
    }
}

/// One thing that a reading saw in a source.
#[derive(Clone)]
pub struct Dependency {
    pub source: Source,
    pub(super) seen: Seen,
    /// For rows: the version of the database that they came from.
    pub(super) version: Option<Version>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Seen {
    File(Option<Box<Stamp>>),
    Names {
        prefix: Box<str>,
        digest: u64,
    },
    /// `None` if there was no database.
    Schema(Option<u64>),
    Rows {
        query: Query,
        digest: u64,
    },
    /// A scan costs as much to check as to repeat, so any change to its database counts.
    Scan(Version),
    Process(Process),
}

/// Who saw what in one source. What many followers saw is checked once for them all.
#[derive(Default)]
pub struct Dependents {
    groups: HashMap<Seen, Group>,
    log_read_to: LogPosition,
}

struct Group {
    followers: HashSet<u64>,
    /// For rows: a version of the database in which they are known to be as they were seen.
    holds_at: Option<Version>,
    /// For rows: the hash of the query's first text, which is the key or the id that it asks for.
    name: Option<u64>,
}

impl Dependents {
    pub fn insert(&mut self, follower: u64, dependency: &Dependency) {
        let name = match &dependency.seen {
            Seen::Rows { query, .. } => query.params.iter().find_map(Cell::bytes).map(hash),
            _ => None,
        };
        let new = || Group { followers: HashSet::default(), holds_at: dependency.version, name };
        self.groups.entry(dependency.seen.clone()).or_insert_with(new).followers.insert(follower);
    }

    pub fn remove(&mut self, follower: u64, dependency: &Dependency) {
        let Some(group) = self.groups.get_mut(&dependency.seen) else { return };
        group.followers.remove(&follower);
        if group.followers.is_empty() {
            self.groups.remove(&dependency.seen);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// The followers who would now see something else in the source. If it cannot be read, that is all of them.
    pub fn outdated(&mut self, disk: &mut Disk, source: &Source) -> HashSet<u64> {
        disk.begin_reading();
        let outdated = self.compare(disk, source);
        outdated.unwrap_or_else(|_| self.followers_unless(|_| false))
    }

    /// What a SQLite database's log has gained since the last call. `None` for any other source.
    pub fn read_log(&mut self, disk: &mut Disk, source: &Source) -> Option<Written> {
        let place = (source.kind == Kind::Sqlite && source.is_urgent)
            .then(|| Place { path: source.path.clone(), anchor: None })?;
        let Ok(Answer::Written(written)) = disk.readers.ask(&place, Want::WrittenSince(self.log_read_to)) else {
            return None;
        };
        self.log_read_to = written.position;
        Some(written)
    }

    /// Like `outdated`, but cheap with any number of followers, and it may miss some. SQLite does not say which rows
    /// a commit changed, so this checks only the queries that ask for a name which the commit seems to have written.
    pub fn outdated_at_a_glance(&mut self, disk: &mut Disk, source: &Source, written: &Written) -> HashSet<u64> {
        if written.names.is_empty() {
            return HashSet::default();
        }
        let place = Place { path: source.path.clone(), anchor: None };
        let names: HashSet<_> = written.names.iter().filter_map(Cell::bytes).map(hash).collect();
        let doubtful = self.groups.iter_mut().filter_map(|(seen, group)| match seen {
            Seen::Rows { query, digest } if group.name.is_some_and(|name| names.contains(&name)) => {
                Some((query, *digest, group))
            }
            _ => None,
        });
        compare_rows(disk, &place, doubtful.collect()).unwrap_or_default()
    }

    fn compare(&mut self, disk: &mut Disk, source: &Source) -> Result<HashSet<u64>> {
        let path = source.path.clone();
        Ok(match &source.kind {
            Kind::File => {
                let now = Stamp::of(&path)?;
                self.followers_unless(|seen| match (seen, &now) {
                    (Seen::File(Some(then)), Some(now)) => then.still_holds(now),
                    _ => matches!((seen, now), (Seen::File(None), None)),
                })
            }
            Kind::Folder => {
                let now = disk.folder(&path)?;
                self.followers_unless(
                    |seen| matches!(seen, Seen::Names { prefix, digest } if now.digest(prefix) == *digest),
                )
            }
            Kind::Process(pid) => {
                let now = Seen::Process(Process::find(*pid));
                self.followers_unless(|seen| *seen == now)
            }
            Kind::Sqlite => self.compare_database(disk, &Place { path, anchor: None })?,
            Kind::Postgres(anchor) => self.compare_database(disk, &Place { path, anchor: Some(anchor.clone()) })?,
        })
    }

    fn compare_database(&mut self, disk: &mut Disk, place: &Place) -> Result<HashSet<u64>> {
        let Some(database) = disk.databases.open(place)? else {
            return Ok(self.followers_unless(|seen| *seen == Seen::Schema(None)));
        };
        let (mut outdated, mut doubtful) = (HashSet::default(), Vec::new());
        for (seen, group) in &mut self.groups {
            match seen {
                Seen::Rows { .. } if group.holds_at == Some(database.version) => {}
                Seen::Rows { query, digest } => doubtful.push((query, *digest, group)),
                Seen::Schema(Some(then)) if *then == database.schema_version() => {}
                Seen::Scan(then) if *then == database.version => {}
                _ => outdated.extend(&group.followers),
            }
        }
        outdated.extend(compare_rows(disk, place, doubtful)?);
        Ok(outdated)
    }

    fn followers_unless(&self, holds: impl Fn(&Seen) -> bool) -> HashSet<u64> {
        self.groups.iter().filter(|(seen, _)| !holds(seen)).flat_map(|(_, group)| &group.followers).copied().collect()
    }
}

fn hash(name: &[u8]) -> u64 {
    foldhash::fast::FixedState::default().hash_one(name)
}

/// Runs each query, and gives the followers of those whose digest is no longer the same.
fn compare_rows(disk: &mut Disk, place: &Place, mut doubtful: Vec<(&Query, u64, &mut Group)>) -> Result<HashSet<u64>> {
    let mut outdated = HashSet::default();
    if doubtful.is_empty() {
        return Ok(outdated);
    }
    doubtful.sort_unstable_by_key(|(query, ..)| query.statement());
    let queries: Vec<_> = doubtful.iter().map(|(query, ..)| *query).collect();
    let (version, digests) = disk.databases.digests(place, &queries)?;
    for ((_, then, group), now) in doubtful.into_iter().zip(digests) {
        if then == now {
            group.holds_at = Some(version);
        } else {
            outdated.extend(&group.followers);
        }
    }
    Ok(outdated)
}
