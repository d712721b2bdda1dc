//! What a reading depended on, and whether that still holds.

use std::path::Path;
use std::sync::Arc;

use super::file::Stamp;
use super::sqlite::{Database, Query, Version};
use super::{Disk, Process};
use crate::Result;

#[derive(Debug, Clone, Default)]
pub struct Trail(pub Vec<(Source, Seen)>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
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

impl Source {
    /// The folder whose events tell of a change.
    pub fn folder(&self) -> &Path {
        if self.kind == Kind::Folder { &self.path } else { self.path.parent().unwrap_or(&self.path) }
    }
}

impl Disk {
    /// Of those who saw something of `source`, the ones who would now see something else.
    pub fn outdated<'a, Id>(
        &mut self,
        source: &Source,
        sightings: impl Iterator<Item = (Id, &'a mut Seen)>,
    ) -> Result<Vec<Id>> {
        fn failing<'a, Id>(all: impl Iterator<Item = (Id, &'a mut Seen)>, holds: impl Fn(&Seen) -> bool) -> Vec<Id> {
            all.filter(|(_, seen)| !holds(seen)).map(|(id, _)| id).collect()
        }
        Ok(match source.kind {
            Kind::File => {
                let now = Stamp::of(&source.path)?;
                failing(sightings, |seen| match (seen, &now) {
                    (Seen::File(Some(then)), Some(now)) => then.still_holds(now),
                    (seen, now) => matches!((seen, now), (Seen::File(None), None)),
                })
            }
            Kind::Folder => {
                let now = self.folder(&source.path)?;
                failing(
                    sightings,
                    |seen| matches!(seen, Seen::Names { prefix, digest } if now.digest(prefix) == *digest),
                )
            }
            Kind::Process(pid) => {
                let now = Process::find(pid);
                failing(sightings, |seen| matches!(seen, Seen::Process(then) if *then == now))
            }
            Kind::Database => self.outdated_rows(&source.path, sightings)?,
        })
    }

    fn outdated_rows<'a, Id>(
        &mut self,
        path: &Path,
        sightings: impl Iterator<Item = (Id, &'a mut Seen)>,
    ) -> Result<Vec<Id>> {
        let database = self.databases.open(path)?;
        let (schema, current) = (database.as_ref().map(Database::digest), database.as_ref().map(|open| open.version));
        let (mut outdated, mut doubtful) = (Vec::new(), Vec::new());
        for (id, seen) in sightings {
            match seen {
                Seen::Schema(then) if *then != schema => outdated.push(id),
                Seen::Rows { query, version, digest } if Some(*version) != current => {
                    doubtful.push((id, &*query, version, *digest));
                }
                _ => {}
            }
        }
        if doubtful.is_empty() || database.is_none() {
            return Ok(outdated);
        }
        let (now, digests) = self.databases.digests(path, doubtful.iter().map(|(_, query, ..)| *query))?;
        for ((id, _, version, then), digest) in doubtful.into_iter().zip(digests) {
            if digest == then {
                *version = now;
            } else {
                outdated.push(id);
            }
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
