//! Remembers each database's tables and recent rows for as long as its version stays the same.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::protocol::{Answer, Batch, Snapshot, Version, Want};
use super::{Cell, Database, Place, Query, Readers, Rows};
use crate::disk::file::if_present;
use crate::disk::order::{Moment, Order};
use crate::{Error, Result};

/// The most that is kept of each database's rows.
const KEPT_BYTES: usize = 256 << 10;

pub struct Cache {
    pub order: Order,
    readers: Rc<Readers>,
    known: HashMap<Place, Known>,
    /// One failure serves a whole pass, so that a thousand waits do not each sit out a lock.
    failed: HashMap<Place, Error>,
    /// All the stores of a PostgreSQL server have one version, so one poll serves them all.
    last_poll: Option<(u64, Moment)>,
    /// A thousand waits ask the same few statements.
    statements: HashSet<Arc<str>>,
}

struct Known {
    database: Database,
    /// All of the database's present version.
    rows: HashMap<Query, Rc<Rows>>,
    bytes: usize,
    /// When that version was first seen, and last.
    changed_at: Moment,
    checked_at: Moment,
    was_used: bool,
}

impl Cache {
    pub fn new(readers: Rc<Readers>) -> Self {
        let (order, known, failed, statements) = Default::default();
        Self { order, readers, known, failed, last_poll: None, statements }
    }

    pub fn begin_pass(&mut self) {
        self.failed.clear();
        self.order.begin_pass();
    }

    pub fn open(&mut self, place: &Place) -> Result<Option<Database>> {
        if let Some(error) = self.failed.get(place) {
            return Err(error.clone());
        }
        if let Some(known) = self.known.get_mut(place) {
            if let Some((_, polled_at)) = self.last_poll.filter(|(data, _)| *data == known.database.version.data) {
                known.checked_at = known.checked_at.max(polled_at);
            }
            if self.order.admits(known.checked_at) && known.database.version.schema == known.database.schema_version() {
                self.order.advance_to(known.changed_at);
                known.was_used = true;
                return Ok(Some(known.database.clone()));
            }
        }
        let path = &place.path;
        // The side files, and so the events, are beside a link's target.
        if let Some(target) = path.is_symlink().then(|| if_present(path.canonicalize(), path)).transpose()? {
            return target.map_or(Ok(None), |target| self.open(&Place { path: target.into(), ..place.clone() }));
        }
        self.check(place).inspect_err(|error| drop(self.failed.insert(place.clone(), error.clone())))
    }

    fn check(&mut self, place: &Place) -> Result<Option<Database>> {
        let known = self.known.remove(place);
        let exists = if_present(place.path.metadata(), &place.path)?.is_some();
        let last_version = known.as_ref().map(|known| known.database.version);
        let answer = if exists { self.readers.ask(place, Want::Version(last_version))? } else { Answer::Nothing };
        let Answer::Read(Snapshot { version, .. }) = answer else {
            return Ok(None);
        };
        let (version, known) = if let Some(known) = known.filter(|old| old.database.schema_version() == version.schema)
        {
            (version, known)
        } else {
            let (database, now) = (Database::open(&self.readers, place)?, self.order.now());
            let (version, rows) = (database.version, HashMap::default());
            (version, Known { database, rows, bytes: 0, changed_at: now, checked_at: now, was_used: true })
        };
        self.known.insert(place.clone(), known);
        Ok(self.found_at(place, version).map(|known| known.database.clone()))
    }

    /// Takes in that the database has this version now.
    fn found_at(&mut self, place: &Place, version: Version) -> Option<&mut Known> {
        let (known, now) = (self.known.get_mut(place)?, self.order.now());
        (known.checked_at, known.was_used) = (now, true);
        if known.database.version != version {
            (known.database.version, known.changed_at) = (version, now);
            known.forget_rows();
        }
        if place.anchor.is_some() {
            self.last_poll = Some((version.data, now));
        }
        self.order.advance_to(known.changed_at);
        Some(known)
    }

    pub fn query(&mut self, place: &Place, sql: &str, params: &[Cell]) -> Result<(Query, Version, Rc<Rows>)> {
        if !self.statements.contains(sql) {
            self.statements.insert(sql.into());
        }
        let query = Query { sql: self.statements.get(sql).expect("it was just put in").clone(), params: params.into() };
        if self.known.get(place).is_some_and(|known| known.rows.contains_key(&query))
            && let Some(database) = self.open(place)?
            && let Some(rows) = self.known.get(place).and_then(|known| known.rows.get(&query))
        {
            return Ok((query, database.version, rows.clone()));
        }
        let Snapshot { version, mut results } = self.run(place, Want::rows(sql, params))?;
        let rows = Rc::new(results.pop().unwrap_or_default());
        let bytes =
            256 + rows.rows.iter().flatten().map(|cell| 32 + cell.bytes().map_or(0, <[u8]>::len)).sum::<usize>();
        if let Some(known) = self.known.get_mut(place).filter(|_| bytes <= KEPT_BYTES) {
            if known.bytes + bytes > KEPT_BYTES {
                known.forget_rows();
            }
            known.bytes += bytes;
            known.rows.insert(query.clone(), rows.clone());
        }
        Ok((query, version, rows))
    }

    /// The digest of each query's rows, all from one version. Neighbours with the same statement travel together.
    pub fn digests(&mut self, place: &Place, queries: &[&Query]) -> Result<(Version, Vec<u64>)> {
        let batches = queries.chunk_by(|a, b| a.sql == b.sql).map(|same| Batch {
            sql: Cow::Borrowed(&same[0].sql),
            params: same.iter().map(|query| Cow::Borrowed(&*query.params)).collect(),
        });
        let snapshot = self.run(place, Want::Digests(batches.collect()))?;
        Ok((snapshot.version, snapshot.results.iter().map(|rows| rows.digest).collect()))
    }

    fn run(&mut self, place: &Place, want: Want) -> Result<Snapshot> {
        if let Some(error) = self.failed.get(place) {
            return Err(error.clone());
        }
        let snapshot = self.readers.run(place, want);
        match &snapshot {
            Ok(snapshot) => drop(self.found_at(place, snapshot.version)),
            // The tables may no longer be as they were listed.
            Err(Error::UnknownShape { .. }) => drop(self.known.remove(place)),
            Err(error @ (Error::Slow { .. } | Error::ServerAway { .. })) => {
                drop(self.failed.insert(place.clone(), error.clone()))
            }
            // A damaged page or an outsize event says nothing of the other queries.
            Err(_) => {}
        }
        snapshot
    }

    pub fn tidy(&mut self, is_needed: impl Fn(&Place) -> bool) {
        self.known.retain(|place, known| std::mem::take(&mut known.was_used) || is_needed(place));
        self.statements.retain(|sql| Arc::strong_count(sql) > 1);
    }
}

impl Known {
    fn forget_rows(&mut self) {
        (self.rows, self.bytes) = (HashMap::default(), 0);
    }
}

impl Query {
    /// Equal for the queries of one statement.
    pub fn statement(&self) -> usize {
        Arc::as_ptr(&self.sql).addr()
    }
}
