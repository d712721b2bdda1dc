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

/// What one follower saw of a source.
pub struct Sighting<'a> {
    pub id: u64,
    pub seen: &'a Seen,
    /// A later version of the database at which its rows were still the same.
    pub confirmed: Option<Version>,
}

impl Disk {
    /// Those who would now see something else of `source` and, for a database, the version at which the rest do not.
    pub fn outdated<'a>(
        &mut self,
        source: &Source,
        sightings: impl Iterator<Item = Sighting<'a>>,
    ) -> Result<(Vec<u64>, Option<Version>)> {
        let holds: Box<dyn Fn(&Seen) -> bool> = match source.kind {
            Kind::File => {
                let now = Stamp::of(&source.path)?;
                Box::new(move |seen| match (seen, &now) {
                    (Seen::File(Some(then)), Some(now)) => then.still_holds(now),
                    (seen, now) => matches!((seen, now), (Seen::File(None), None)),
                })
            }
            Kind::Folder => {
                let now = self.folder(&source.path)?;
                Box::new(|seen| matches!(seen, Seen::Names { prefix, digest } if now.digest(prefix) == *digest))
            }
            Kind::Process(pid) => {
                let now = Process::find(pid);
                Box::new(move |seen| matches!(seen, Seen::Process(then) if *then == now))
            }
            Kind::Database | Kind::Scan => return self.outdated_rows(&source.path, sightings),
        };
        Ok((sightings.filter(|sighting| !holds(sighting.seen)).map(|sighting| sighting.id).collect(), None))
    }

    fn outdated_rows<'a>(
        &mut self,
        path: &Path,
        sightings: impl Iterator<Item = Sighting<'a>>,
    ) -> Result<(Vec<u64>, Option<Version>)> {
        let database = self.databases.open(path)?;
        let (schema, current) = (database.as_ref().map(Database::digest), database.as_ref().map(|open| open.version));
        let (mut outdated, mut doubtful) = (Vec::new(), Vec::new());
        for Sighting { id, seen, confirmed } in sightings {
            match seen {
                Seen::Schema(then) if *then != schema => outdated.push(id),
                Seen::Rows { query, version, digest } if ![Some(*version), confirmed].contains(&current) => {
                    doubtful.push((id, query, *digest));
                }
                _ => {}
            }
        }
        if !doubtful.is_empty() && database.is_some() {
            let digests = self.databases.digests(path, doubtful.iter().map(|(_, query, _)| *query))?;
            outdated
                .extend(doubtful.iter().zip(digests).filter(|((.., then), now)| then != now).map(|((id, ..), _)| id));
        }
        Ok((outdated, current))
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
