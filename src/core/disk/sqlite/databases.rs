//! Remembers each database's tables and recent rows for as long as its version stays the same.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Batch, Cell, Failure, Request, Rows, Snapshot, Sqlite, Version};
use crate::disk::file::if_present;
use crate::disk::order::{Moment, Order};
use crate::{Error, Result};

/// Rows kept from one question to the next, for each database.
const KEPT_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Query {
    sql: Arc<str>,
    params: Arc<[Cell]>,
}

/// A database that exists, and what tables it has.
#[derive(Clone)]
pub struct Database {
    pub path: Arc<Path>,
    pub(in crate::disk) version: Version,
    schema: Rc<Schema>,
}

struct Schema {
    /// Each table's `CREATE` statement.
    tables: HashMap<String, String>,
    read_at: Version,
    digest: u64,
}

impl Database {
    pub fn has_table(&self, table: &str) -> bool {
        self.schema.tables.contains_key(table)
    }

    pub fn has_column(&self, table: &str, column: &str) -> bool {
        self.schema.tables.get(table).is_some_and(|definition| definition.contains(column))
    }

    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.schema.tables.keys().map(String::as_str)
    }

    pub(in crate::disk) fn digest(&self) -> u64 {
        self.schema.digest
    }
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

pub struct Databases {
    pub order: Order,
    sqlite: Box<dyn Sqlite>,
    known: HashMap<Arc<Path>, Known>,
    /// One failure serves a whole pass, so that a thousand waits do not each sit out a lock.
    failed: HashMap<Arc<Path>, Error>,
    statements: HashSet<Arc<str>>,
}

impl Databases {
    pub fn new(sqlite: Box<dyn Sqlite>) -> Self {
        let (known, failed, statements) = Default::default();
        Self { order: Order::default(), sqlite, known, failed, statements }
    }

    pub fn begin_pass(&mut self) {
        self.failed.clear();
        self.order.begin_pass();
        self.shed_rows();
    }

    pub fn shed_rows(&mut self) {
        self.known.values_mut().filter(|known| known.bytes > KEPT_BYTES).for_each(Known::forget_rows);
    }

    pub fn open(&mut self, path: &Path) -> Result<Option<Database>> {
        if let Some(error) = self.failed.get(path) {
            return Err(error.clone());
        }
        if let Some(known) = self.known.get(path).filter(|known| self.order.admits(known.checked_at)) {
            self.order.advance_to(known.changed_at);
            return Ok(Some(known.database.clone()));
        }
        // The side files, and so the events, are beside a link's target.
        if let Some(target) = path.is_symlink().then(|| if_present(path.canonicalize(), path)).transpose()? {
            return target.map_or(Ok(None), |target| self.open(&target));
        }
        self.check(path).inspect_err(|error| drop(self.failed.insert(path.into(), error.clone())))
    }

    fn check(&mut self, path: &Path) -> Result<Option<Database>> {
        let exists = if_present(path.metadata(), path)?.is_some();
        let Some(Snapshot { version, .. }) = (if exists { self.ask(path, Vec::new(), false)? } else { None }) else {
            self.close(path);
            return Ok(None);
        };
        let has_same_tables = |then: Version| (then.connection, then.schema) == (version.connection, version.schema);
        if let Some(known) = self.known.get_mut(path).filter(|known| has_same_tables(known.database.schema.read_at)) {
            known.found_at(version, &mut self.order);
            return Ok(Some(known.database.clone()));
        }
        let tables =
            Query { sql: "SELECT name, sql FROM sqlite_master WHERE type = 'table'".into(), params: [].into() };
        let (version, mut results) = self.run(path, &[&tables], false)?;
        let rows = results.pop().map(|found| found.rows).unwrap_or_default();
        let digest = foldhash::fast::FixedState::default().hash_one(&rows);
        let tables = rows.iter().filter_map(|row| Some((row[0].name()?, row[1].name()?))).collect();
        let database =
            Database { path: path.into(), version, schema: Rc::new(Schema { tables, read_at: version, digest }) };
        let now = self.order.now();
        self.order.advance_to(now);
        let known =
            Known { database, rows: HashMap::default(), bytes: 0, changed_at: now, checked_at: now, was_used: true };
        Ok(Some(self.known.entry(path.into()).insert_entry(known).get().database.clone()))
    }

    pub fn query(&mut self, path: &Path, sql: &str, params: &[Cell]) -> Result<(Query, Version, Rc<Rows>)> {
        let sql = self.statements.get(sql).cloned().unwrap_or_else(|| {
            let sql = Arc::<str>::from(sql);
            self.statements.insert(sql.clone());
            sql
        });
        let query = Query { sql, params: params.into() };
        self.fetch(path, &[&query])?;
        let found =
            self.known.get(path).and_then(|known| Some((known.database.version, known.rows.get(&query)?.clone())));
        let (version, rows) = found.ok_or_else(|| vanished(path))?;
        Ok((query, version, rows))
    }

    /// Makes sure that the rows of these queries are at hand.
    pub fn fetch(&mut self, path: &Path, queries: &[&Query]) -> Result<()> {
        if !self.known.get(path).is_some_and(|known| self.order.admits(known.checked_at)) {
            self.open(path)?;
        }
        let known = self.known.get(path).ok_or_else(|| vanished(path))?;
        self.order.advance_to(known.changed_at);
        let missing: HashSet<_> = queries.iter().copied().filter(|query| !known.rows.contains_key(query)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let missing = Vec::from_iter(missing);
        let (version, results) = self.run(path, &missing, false)?;
        let known = self.known.get_mut(path).ok_or_else(|| vanished(path))?;
        known.found_at(version, &mut self.order);
        for (query, rows) in missing.into_iter().zip(results) {
            known.bytes +=
                256 + rows.rows.iter().flatten().map(|cell| 32 + cell.bytes().map_or(0, <[u8]>::len)).sum::<usize>();
            known.rows.insert(query.clone(), Rc::new(rows));
        }
        Ok(())
    }

    pub fn digests<'a>(&mut self, path: &Path, queries: impl Iterator<Item = &'a Query>) -> Result<Vec<u64>> {
        let (version, results) = self.run(path, &queries.collect::<Vec<_>>(), true)?;
        // What these show must not be answered from older rows.
        if let Some(known) = self.known.get_mut(path).filter(|known| known.database.version != version) {
            known.checked_at = Moment::default();
        }
        Ok(results.iter().map(|rows| rows.digest).collect())
    }

    /// The results are in the order of the queries, although each statement is sent only once.
    fn run(&mut self, path: &Path, queries: &[&Query], digests_only: bool) -> Result<(Version, Vec<Rows>)> {
        let mut order: Vec<_> = (0..queries.len()).collect();
        order.sort_by_key(|index| Arc::as_ptr(&queries[*index].sql).addr());
        let batches = order.chunk_by(|a, b| Arc::ptr_eq(&queries[*a].sql, &queries[*b].sql)).map(|same| Batch {
            sql: Cow::Borrowed(&queries[same[0]].sql),
            params: same.iter().map(|index| Cow::Borrowed(&*queries[*index].params)).collect(),
        });
        let snapshot = self.ask(path, batches.collect(), digests_only)?.ok_or_else(|| vanished(path))?;
        let mut results: Vec<_> = order.into_iter().zip(snapshot.results).collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        Ok((snapshot.version, results.into_iter().map(|(_, rows)| rows).collect()))
    }

    fn ask(&mut self, path: &Path, batches: Vec<Batch>, digests_only: bool) -> Result<Option<Snapshot>> {
        self.sqlite.ask(&Request::Read { path: path.into(), batches, digests_only })?.map_err(|failure| match failure {
            Failure::TooLarge => Error::event_too_large(path),
            Failure::Other(reason) if reason.starts_with("no such ") => Error::unknown_shape(path, reason),
            Failure::Other(reason) => Error::unreadable(path, reason),
        })
    }

    /// On Windows an open handle blocks OpenClaw's upgrades, so none is kept without need.
    pub fn tidy(&mut self, needed: impl Fn(&Arc<Path>) -> bool) {
        let mut unneeded = Vec::new();
        for (path, known) in &mut self.known {
            if !std::mem::take(&mut known.was_used) {
                known.forget_rows();
                unneeded.extend((!needed(path)).then(|| path.clone()));
            }
        }
        for path in unneeded {
            self.close(&path);
        }
    }

    fn close(&mut self, path: &Path) {
        if self.known.remove(path).is_some() {
            // A reader that cannot be told has closed it anyway.
            let _ = self.sqlite.ask(&Request::Close { path: path.into() });
        }
    }
}

impl Known {
    fn found_at(&mut self, version: Version, order: &mut Order) {
        (self.checked_at, self.was_used) = (order.now(), true);
        if self.database.version != version {
            (self.database.version, self.changed_at) = (version, self.checked_at);
            self.forget_rows();
        }
        order.advance_to(self.changed_at);
    }

    fn forget_rows(&mut self) {
        (self.rows, self.bytes) = (HashMap::default(), 0);
    }
}

fn vanished(path: &Path) -> Error {
    Error::unreadable(path, "it was removed while being read")
}
