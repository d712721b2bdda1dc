//! What a reading depended on, and whether that still holds.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use super::file::Stamp;
use super::sqlite::{Database, Query, Version};
use super::{Disk, Process};
use crate::Result;

#[derive(Debug, Clone, Default)]
pub struct Trail(pub Vec<(Source, Seen)>);

#[derive(Debug, Clone, Eq)]
pub struct Source {
    pub kind: Kind,
    pub path: Arc<Path>,
    pub wants_events: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    File,
    Folder,
    Database,
    /// A database as a slow search sees it. It is paced apart, so that it holds up no one else.
    Scan,
    Process(u32),
}

#[derive(Debug, Clone)]
pub enum Seen {
    File(Option<Stamp>),
    Names {
        prefix: Box<str>,
        digest: u64,
    },
    /// `None` if there was no database.
    Schema(Option<u64>),
    Rows {
        query: Query,
        version: Version,
        digest: u64,
    },
    /// Never out of date by itself, and kept so that it can be fetched ahead.
    Bulk(Query),
    Process(Process),
}

/// Paths compare and hash slowly, one component at a time, and their last ones mostly tell them apart.
impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        let is_same_path = || self.path.file_name() == other.path.file_name() && self.path == other.path;
        (self.kind, self.wants_events) == (other.kind, other.wants_events)
            && (Arc::ptr_eq(&self.path, &other.path) || is_same_path())
    }
}

impl Hash for Source {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.kind, self.path.file_name()).hash(hasher);
    }
}

impl Source {
    /// The folder whose events tell of a change.
    pub fn folder(&self) -> &Path {
        if self.kind == Kind::Folder { &self.path } else { self.path.parent().unwrap_or(&self.path) }
    }
}

/// A source as a whole. While that holds, so does all that anyone saw of it.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    File(Option<Stamp>),
    Folder { digest: u64 },
    Database { version: Option<Version>, schema: Option<u64> },
    Process(Process),
}

impl State {
    pub fn still_holds(&self, now: &Self) -> bool {
        match (self, now) {
            (Self::File(Some(then)), Self::File(Some(now))) => then.still_holds(now),
            _ => self == now,
        }
    }
}

impl Disk {
    pub fn state_of(&mut self, source: &Source) -> Result<State> {
        Ok(match source.kind {
            Kind::File => State::File(Stamp::of(&source.path)?),
            Kind::Folder => State::Folder { digest: self.folder(&source.path)?.digest("") },
            Kind::Process(pid) => State::Process(Process::find(pid)),
            Kind::Database | Kind::Scan => {
                let database = self.databases.open(&source.path)?;
                let schema = database.as_ref().map(Database::digest);
                State::Database { version: database.map(|open| open.version), schema }
            }
        })
    }

    /// Of the followers who saw these things at `path`, those who would now see something else.
    pub fn outdated<'a>(
        &mut self,
        path: &Path,
        now: &State,
        sightings: impl Iterator<Item = (u64, &'a Seen)>,
    ) -> Result<Vec<u64>> {
        let (mut outdated, mut doubtful) = (Vec::new(), Vec::new());
        let folder = self.folders.get(path);
        for (id, seen) in sightings {
            let holds = match (seen, now) {
                (Seen::File(then), _) => State::File(*then).still_holds(now),
                (Seen::Process(then), _) => State::Process(*then).still_holds(now),
                (Seen::Names { prefix, digest }, _) => folder.is_some_and(|folder| folder.digest(prefix) == *digest),
                (Seen::Schema(then), State::Database { schema, .. }) => then == schema,
                (Seen::Rows { query, version: then, digest }, State::Database { version: Some(version), .. }) => {
                    doubtful.extend((then != version).then_some((id, query, *digest)));
                    continue;
                }
                (Seen::Bulk(_), _) => true,
                (Seen::Schema(_) | Seen::Rows { .. }, _) => false,
            };
            outdated.extend((!holds).then_some(id));
        }
        if !doubtful.is_empty() {
            let digests = self.databases.digests(path, doubtful.iter().map(|(_, query, _)| *query))?;
            outdated
                .extend(doubtful.iter().zip(digests).filter(|((.., then), now)| then != now).map(|((id, ..), _)| id));
        }
        Ok(outdated)
    }

    /// Runs the queries of readings that are about to be redone, in one exchange for each database.
    pub fn fetch_ahead<'a>(&mut self, sightings: impl Iterator<Item = (&'a Source, &'a Seen)>) {
        let mut batches: Vec<(&Arc<Path>, Vec<&Query>)> = Vec::new();
        for (source, seen) in sightings {
            let (Seen::Rows { query, .. } | Seen::Bulk(query)) = seen else { continue };
            match batches.iter_mut().find(|(path, _)| path.as_os_str() == source.path.as_os_str()) {
                Some((_, queries)) => queries.push(query),
                None => batches.push((&source.path, vec![query])),
            }
        }
        for (path, queries) in batches {
            // A failure shows again, to the reading that it concerns.
            let _ = self.databases.fetch(path, &queries);
        }
    }
}
