//! Remembers each database's tables and recent rows for as long as its version stays the same.

use std::borrow::Cow;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::protocol::{Batch, Response, Snapshot, Version, Want};
use super::{Address, Cell, Database, Query, Readers, Rows};
use crate::disk::file::if_present;
use crate::disk::order::{Order, Step};
use crate::{Error, Result};

/// Once a database's cached rows weigh more than this, only prefetched ones are added, and the next pass drops all.
const KEPT_BYTES: usize = 256 << 10;

pub struct Cache {
    pub order: Order,
    readers: Rc<Readers>,
    known: HashMap<Address, Known>,
    /// One failure serves a whole pass, so that a thousand waits do not each sit out a lock.
    failed: HashMap<Address, Error>,
    /// All the stores of a PostgreSQL server have one version, so one poll serves them all.
    last_poll: Option<(u64, Step)>,
    /// A thousand waits ask the same few statements.
    statements: HashSet<Arc<str>>,
}

struct Known {
    database: Database,
    /// All of the database's present version.
    rows: HashMap<Query, Rc<Rows>>,
    bytes: usize,
    /// When that version was first seen, and last.
    changed_at: Step,
    checked_at: Step,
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
        self.known.values_mut().for_each(Known::make_room);
    }

    pub fn open(&mut self, address: &Address) -> Result<Option<Database>> {
        if let Some(error) = self.failed.get(address) {
            return Err(error.clone());
        }
        if let Some(known) = self.known.get_mut(address) {
            if let Some((_, polled_at)) = self.last_poll.filter(|(data, _)| *data == known.database.version.data) {
                known.checked_at = known.checked_at.max(polled_at);
            }
            if self.order.admits(known.checked_at) && known.database.version.schema == known.database.schema_version() {
                self.order.advance_to(known.changed_at);
                known.was_used = true;
                return Ok(Some(known.database.clone()));
            }
        }
        let path = &address.path;
        // The side files, and so the events, are beside a link's target.
        if let Some(target) = path.is_symlink().then(|| if_present(path.canonicalize(), path)).transpose()? {
            return target.map_or(Ok(None), |target| self.open(&Address { path: target.into(), ..address.clone() }));
        }
        self.check(address).inspect_err(|error| drop(self.failed.insert(address.clone(), error.clone())))
    }

    fn check(&mut self, address: &Address) -> Result<Option<Database>> {
        let known = self.known.remove(address);
        let exists = if_present(address.path.metadata(), &address.path)?.is_some();
        let last_version = known.as_ref().map(|known| known.database.version);
        let answer = if exists { self.readers.ask(address, Want::Version(last_version))? } else { Response::Nothing };
        let Response::Read(Snapshot { version, .. }) = answer else {
            return Ok(None);
        };
        let (version, known) = if let Some(known) = known.filter(|old| old.database.schema_version() == version.schema)
        {
            (version, known)
        } else {
            let (database, now) = (Database::open(&self.readers, address)?, self.order.now());
            let (version, rows) = (database.version, HashMap::default());
            (version, Known { database, rows, bytes: 0, changed_at: now, checked_at: now, was_used: true })
        };
        self.known.insert(address.clone(), known);
        Ok(self.found_at(address, version).map(|known| known.database.clone()))
    }

    /// Takes in that the database has this version now.
    fn found_at(&mut self, address: &Address, version: Version) -> Option<&mut Known> {
        let (known, now) = (self.known.get_mut(address)?, self.order.now());
        (known.checked_at, known.was_used) = (now, true);
        if known.database.version != version {
            (known.database.version, known.changed_at) = (version, now);
            known.forget_rows();
        }
        if address.anchor.is_some() {
            self.last_poll = Some((version.data, now));
        }
        self.order.advance_to(known.changed_at);
        Some(known)
    }

    pub fn query(&mut self, address: &Address, sql: &str, params: &[Cell]) -> Result<(Query, Version, Rc<Rows>)> {
        if !self.statements.contains(sql) {
            self.statements.insert(sql.into());
        }
        let query = Query { sql: self.statements.get(sql).expect("it was just put in").clone(), params: params.into() };
        if self.known.get(address).is_some_and(|known| known.rows.contains_key(&query))
            && let Some(database) = self.open(address)?
            && let Some(rows) = self.known.get(address).and_then(|known| known.rows.get(&query))
        {
            return Ok((query, database.version, rows.clone()));
        }
        let Snapshot { version, mut results } = self.run(address, Want::rows(sql, params))?;
        let rows = Rc::new(results.pop().unwrap_or_default());
        if let Some(known) = self.known.get_mut(address).filter(|known| known.bytes.max(rows.bytes()) <= KEPT_BYTES) {
            known.keep(query.clone(), rows.clone());
        }
        Ok((query, version, rows))
    }

    pub fn prefetch(&mut self, address: &Address, queries: HashSet<&Query>) -> Result<()> {
        self.open(address)?;
        let Some(known) = self.known.get_mut(address) else { return Ok(()) };
        known.make_room();
        let missing = queries.into_iter().filter(|query| !known.rows.contains_key(query));
        let mut missing: Vec<_> = missing.map(|query| (query, ())).collect();
        if let Some((found, known)) = self.run_all(address, &mut missing, Want::Rows)?.zip(self.known.get_mut(address))
        {
            missing
                .into_iter()
                .zip(found.results)
                .for_each(|((query, ()), rows)| known.keep(query.clone(), rows.into()));
        }
        Ok(())
    }

    /// Runs the queries in one transaction, unless there are none. They are sorted first, so that each statement is
    /// sent once, and the results are in that order.
    pub fn run_all<'a, T>(
        &mut self,
        address: &Address,
        queries: &mut [(&'a Query, T)],
        want: fn(Vec<Batch<'a>>) -> Want<'a>,
    ) -> Result<Option<Snapshot>> {
        queries.sort_unstable_by_key(|(query, _)| Arc::as_ptr(&query.sql).addr());
        let batches = queries.chunk_by(|(a, _), (b, _)| Arc::ptr_eq(&a.sql, &b.sql)).map(|same| Batch {
            sql: Cow::Borrowed(&*same[0].0.sql),
            params: same.iter().map(|(query, _)| Cow::Borrowed(&*query.params)).collect(),
        });
        (!queries.is_empty()).then(|| self.run(address, want(batches.collect()))).transpose()
    }

    fn run(&mut self, address: &Address, want: Want) -> Result<Snapshot> {
        if let Some(error) = self.failed.get(address) {
            return Err(error.clone());
        }
        let snapshot = self.readers.run(address, want);
        match &snapshot {
            Ok(snapshot) => drop(self.found_at(address, snapshot.version)),
            // The tables may no longer be as they were listed.
            Err(Error::UnknownShape { .. }) => drop(self.known.remove(address)),
            Err(error @ (Error::Slow { .. } | Error::ServerAway { .. })) => {
                drop(self.failed.insert(address.clone(), error.clone()))
            }
            // A damaged page or an outsize event says nothing of the other queries.
            Err(_) => {}
        }
        snapshot
    }

    pub fn tidy(&mut self, followed: &HashSet<&Path>) {
        self.known.retain(|address, known| std::mem::take(&mut known.was_used) || followed.contains(&*address.path));
        self.statements.retain(|sql| Arc::strong_count(sql) > 1);
    }
}

impl Known {
    fn keep(&mut self, query: Query, rows: Rc<Rows>) {
        self.bytes += rows.bytes();
        self.rows.insert(query, rows);
    }

    fn make_room(&mut self) {
        if self.bytes > KEPT_BYTES {
            self.forget_rows();
        }
    }

    fn forget_rows(&mut self) {
        (self.rows, self.bytes) = (HashMap::default(), 0);
    }
}
