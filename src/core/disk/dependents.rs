//! Who depends on one source, and whether what they saw in it still holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::database::protocol::{LogPosition, Response, Version, Want, Written};
use super::database::{Address, Cell};
use super::dependency::{Dependency, Kind, Seen, Source};
use super::file::Stamp;
use super::{Disk, Process, hash};
use crate::Result;

#[derive(Default)]
pub struct Dependents {
    /// By `key`. What many followers saw is checked once for them all.
    checks: BTreeMap<(u64, usize), Check>,
    log_read_to: LogPosition,
    /// The names in the checks that are new since the last look or glance, whose changes that one may have passed.
    new_names: Vec<u64>,
    /// The digests of the rows that glances have dealt with since the last look.
    known_rows: HashSet<u64>,
}

struct Check {
    dependency: Arc<Dependency>,
    followers: HashSet<u64>,
    /// For rows: a version of the database in which they are known to be as they were seen.
    holds_at: Option<Version>,
}

/// A query sorts by its first text, which is the session key or the id that it asks for.
fn key(dependency: &Arc<Dependency>) -> (u64, usize) {
    let name =
        if let Seen::Rows(query, _) = &dependency.seen { query.params.iter().find_map(Cell::bytes) } else { None };
    (name.map_or(0, hash), Arc::as_ptr(dependency).addr())
}

impl Dependents {
    pub fn insert(&mut self, follower: u64, dependency: &Arc<Dependency>) {
        if !matches!(dependency.seen, Seen::Unchecked(_)) {
            let key = key(dependency);
            let new = || {
                self.new_names.push(key.0);
                Check { dependency: dependency.clone(), followers: HashSet::default(), holds_at: None }
            };
            self.checks.entry(key).or_insert_with(new).followers.insert(follower);
        }
    }

    pub fn remove(&mut self, follower: u64, dependency: &Arc<Dependency>) {
        let key = key(dependency);
        if self
            .checks
            .get_mut(&key)
            .is_some_and(|check| check.followers.remove(&follower) && check.followers.is_empty())
        {
            self.checks.remove(&key);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.checks.is_empty()
    }

    /// The followers who would now see something else in the source. If it cannot be read, that is all of them.
    pub fn outdated(&mut self, disk: &mut Disk, source: &Source) -> HashSet<u64> {
        disk.begin_reading();
        (self.new_names, self.known_rows) = Default::default();
        self.compare(disk, source).unwrap_or_else(|_| self.followers_unless(|_| false))
    }

    /// What a SQLite database's log has gained since the last call. `None` for any other source.
    pub fn read_log(&mut self, disk: &mut Disk, source: &Source) -> Option<Written> {
        let address = (source.kind == Kind::Sqlite && source.is_urgent).then(|| source.address())?;
        let Ok(Response::Written(written)) = disk.readers.ask(&address, Want::WrittenSince(self.log_read_to)) else {
            return None;
        };
        self.log_read_to = written.position;
        Some(written)
    }

    /// Like `outdated`, but cheap with any number of followers, and it may miss some. SQLite does not say which rows
    /// a commit changed, so this checks only the queries that ask for a name which the commit seems to have written.
    pub fn outdated_at_a_glance(&mut self, disk: &mut Disk, source: &Source, written: &Written) -> HashSet<u64> {
        // The log has whole pages, and so also the rows that only lie beside one that was written.
        let new_rows = written.rows.iter().filter(|row| self.known_rows.insert(row.digest));
        let names: HashSet<_> = self.new_names.drain(..).chain(new_rows.flat_map(|row| &row.names).copied()).collect();
        let doubtful = names.into_iter().flat_map(|name| self.checks.range((name, 0)..=(name, usize::MAX)));
        let changed = changed_rows(disk, &source.address(), doubtful.map(|(_, check)| check));
        changed.map_or_default(|(_, followers)| followers)
    }

    fn compare(&mut self, disk: &mut Disk, source: &Source) -> Result<HashSet<u64>> {
        Ok(match &source.kind {
            Kind::File => {
                let now = Stamp::of(&source.path)?;
                self.followers_unless(|seen| match (seen, &now) {
                    (Seen::File(Some(then)), Some(now)) => then.still_holds(now),
                    _ => matches!((seen, now), (Seen::File(None), None)),
                })
            }
            Kind::Folder => {
                let now = disk.folder(&source.path)?;
                self.followers_unless(|seen| matches!(seen, Seen::Names(prefix, then) if now.digest(prefix) == *then))
            }
            Kind::Process(pid) => {
                let now = Seen::Process(Process::find(*pid));
                self.followers_unless(|seen| *seen == now)
            }
            Kind::Sqlite | Kind::Postgres(_) => self.compare_database(disk, &source.address())?,
        })
    }

    fn compare_database(&mut self, disk: &mut Disk, address: &Address) -> Result<HashSet<u64>> {
        let Some(now) = disk.databases.open(address)? else {
            return Ok(self.followers_unless(|seen| *seen == Seen::Schema(None)));
        };
        let doubtful = self.checks.values().filter(|check| check.holds_at != Some(now.version));
        let (version, mut outdated) = changed_rows(disk, address, doubtful)?;
        for check in self.checks.values_mut().filter(|check| check.holds_at != Some(now.version)) {
            match check.dependency.seen {
                Seen::Rows(..) if check.followers.is_disjoint(&outdated) => check.holds_at = version,
                Seen::Schema(Some(then)) if then == now.schema_version() => {}
                Seen::Scan(then) if then == now.version => {}
                Seen::Rows(..) => {}
                _ => outdated.extend(&check.followers),
            }
        }
        Ok(outdated)
    }

    fn followers_unless(&self, holds: impl Fn(&Seen) -> bool) -> HashSet<u64> {
        let failed = self.checks.values().filter(|check| !holds(&check.dependency.seen));
        failed.flat_map(|check| &check.followers).copied().collect()
    }
}

/// Runs the checks' queries, if they have any. Gives the version that was read, and whose rows differ in it.
fn changed_rows<'a>(
    disk: &mut Disk,
    address: &Address,
    checks: impl Iterator<Item = &'a Check>,
) -> Result<(Option<Version>, HashSet<u64>)> {
    let rows = |check: &'a Check| match &check.dependency.seen {
        Seen::Rows(query, digest) => Some((query, (*digest, &check.followers))),
        _ => None,
    };
    let mut queries: Vec<_> = checks.filter_map(rows).collect();
    let Some(now) = disk.databases.run_all(address, &mut queries, Want::Digests)? else {
        return Ok(Default::default());
    };
    let changed = queries.iter().zip(now.results).filter(|((_, (then, _)), now)| *then != now.digest);
    Ok((Some(now.version), changed.flat_map(|((_, (_, followers)), _)| *followers).copied().collect()))
}
