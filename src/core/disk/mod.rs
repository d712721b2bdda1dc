//! All reading goes through here. It caches what has not changed, and notes what each reading depended on,
//! so that the engine can tell when to read again without knowing any store.

pub mod database;
mod dependency;
mod dependents;
pub mod file;
mod folder;
pub mod json;
mod order;
mod process;

use std::any::Any;
use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use self::database::{Address, Anchor, Cache, Cell, Database, Program, Readers, Rows};
use self::dependency::Seen;
pub use self::dependency::{Dependencies, Dependency, Kind, Source};
pub use self::dependents::Dependents;
use self::file::Stamp;
use self::folder::Folder;
use self::order::Step;
pub use self::process::Process;
use crate::time::Time;
use crate::{Error, Result};

/// Bulk rows up to this size are prefetched for the next reading.
const PREFETCHED_BYTES: usize = 16 << 10;

pub struct Disk {
    readers: Rc<Readers>,
    databases: Cache,
    files: HashMap<Arc<Path>, Cached>,
    folders: HashMap<Arc<Path>, Folder>,
    /// What `once_per_pass` has read, by the hash of what it is about.
    this_pass: HashMap<u64, (Rc<dyn Any>, Dependencies)>,
    dependencies: HashSet<Arc<Dependency>>,
    may_scan: bool,
    trusts_events: bool,
    reading: Notes,
}

/// What is noted in the course of one reading.
#[derive(Default)]
struct Notes {
    dependencies: Vec<Arc<Dependency>>,
    is_unwatched: bool,
    is_scanning: bool,
    has_scanned: bool,
}

struct Cached {
    stamp: Stamp,
    value: Result<Rc<dyn Any>>,
    read_at: Step,
    was_used: bool,
}

/// An answer, and what it depended on.
pub struct Reading<T> {
    pub answer: Result<T>,
    /// When the reading began. Its waiter may take it up much later.
    pub began_at: Time,
    pub(crate) dependencies: Dependencies,
    /// It came to a scan. On a `Disk` that may not scan, it ended there.
    pub(crate) scans: bool,
}

impl<T> Reading<T> {
    pub(crate) fn failed(error: Error) -> Arc<Self> {
        Arc::new(Self { answer: Err(error), began_at: Time::now(), dependencies: [].into(), scans: false })
    }
}

impl Disk {
    pub fn new(program: &Program, may_scan: bool) -> Self {
        let readers = Rc::new(Readers::new(program, may_scan));
        let (files, folders, this_pass, dependencies, reading) = Default::default();
        let databases = Cache::new(readers.clone());
        Self { readers, databases, files, folders, this_pass, dependencies, may_scan, trusts_events: false, reading }
    }

    /// Everything read from now on is at least as new as this moment.
    pub fn begin_pass(&mut self) {
        self.databases.begin_pass();
        self.this_pass.clear();
    }

    /// Whether a folder's listing may be kept up by file events, rather than by listing it again.
    pub fn trust_events(&mut self, trusts: bool) {
        self.trusts_events = trusts;
    }

    pub fn read<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Reading<T> {
        self.begin_reading();
        let began_at = Time::now();
        let answer = read(self);
        let Notes { mut dependencies, has_scanned, .. } = std::mem::take(&mut self.reading);
        dependencies.sort_unstable_by_key(Arc::as_ptr);
        dependencies.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let answer = self.readers.spoiled_by.take().map_or(answer, Err);
        Reading { answer, began_at, dependencies: dependencies.into(), scans: has_scanned }
    }

    fn begin_reading(&mut self) {
        self.reading = Notes::default();
        self.readers.spoiled_by.take();
        self.databases.order.begin_reading();
    }

    /// Every access goes through this. A store may pass over a file that it cannot read, but what it makes of an
    /// outage would be wrong, so that spoils the whole reading.
    fn access<'a, T>(&'a mut self, access: impl FnOnce(&'a mut Self) -> Result<T>) -> Result<T> {
        let readers = self.readers.clone();
        if let Some(error) = &*readers.spoiled_by.borrow() {
            return Err(error.clone());
        }
        access(self).inspect_err(|error| {
            if error.is_outage() {
                readers.spoil_reading(error.clone());
            }
        })
    }

    /// For a passing trouble with a file, which a store that goes on without that file would get wrong.
    pub fn spoil_reading(&mut self, error: Error) -> Error {
        self.readers.spoil_reading(error.clone());
        error
    }

    /// What `read` touches is looked at on a slow timer instead of being watched.
    pub fn unwatched<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.reading.is_unwatched, true);
        let value = read(self);
        self.reading.is_unwatched = before;
        value
    }

    /// For reading whose cost grows with the whole installation. The engine moves such a question to a thread of its
    /// own, and while it is followed asks it again only now and then.
    pub fn scanning<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.reading.has_scanned = true;
        if !self.may_scan {
            self.readers.spoil_reading(Error::Internal("a scan was begun on the thread for lookups".into()));
        }
        let before = std::mem::replace(&mut self.reading.is_scanning, true);
        let value = read(self);
        self.reading.is_scanning = before;
        value
    }

    /// For what many readings have in common, and may be a little older than the rest of them.
    pub fn once_per_pass<T: Clone + 'static>(&mut self, about: impl Hash, read: impl FnOnce(&mut Self) -> T) -> T {
        let about = self.this_pass.hasher().hash_one(about);
        if let Some((value, dependencies)) = self.this_pass.get(&about)
            && let Some(value) = value.downcast_ref::<T>()
        {
            self.reading.dependencies.extend_from_slice(dependencies);
            return value.clone();
        }
        let earlier = std::mem::take(&mut self.reading.dependencies);
        let value = read(self);
        let own = std::mem::replace(&mut self.reading.dependencies, earlier);
        self.reading.dependencies.extend_from_slice(&own);
        if self.readers.spoiled_by.borrow().is_none() {
            self.this_pass.insert(about, (Rc::new(value.clone()), own.into()));
        }
        value
    }

    fn saw(&mut self, kind: Kind, path: impl Into<Arc<Path>>, seen: Seen) {
        let source = Source { kind, path: path.into(), is_urgent: !self.reading.is_unwatched };
        let new = Dependency { source, seen };
        let shared = self.dependencies.get(&new).cloned().unwrap_or_else(|| {
            let new = Arc::new(new);
            self.dependencies.insert(new.clone());
            new
        });
        self.reading.dependencies.push(shared);
    }

    fn saw_in(&mut self, Address { path, anchor }: Address, seen: Seen) {
        self.saw(anchor.map_or(Kind::Sqlite, Kind::Postgres), path, seen);
    }

    pub fn stat(&mut self, path: &Path) -> Result<Option<Stamp>> {
        let stamp = self.access(|_| Stamp::of(path))?;
        self.saw(Kind::File, path, Seen::File(stamp.map(Box::new)));
        Ok(stamp)
    }

    /// What `derive` makes of a file, kept until the file changes. It is given its own last result.
    pub fn derived<T: 'static>(
        &mut self,
        path: &Path,
        derive: impl FnOnce(File, Option<&T>) -> Result<T>,
    ) -> Result<Option<Rc<T>>> {
        let Some(stamp) = self.stat(path)? else { return Ok(None) };
        let mut previous = None;
        if let Some(cached) = self.files.get_mut(path) {
            cached.was_used = true;
            self.databases.order.advance_to(cached.read_at);
            let is_current = cached.stamp.still_holds(&stamp);
            match cached.value.clone().map(Rc::downcast::<T>) {
                Ok(Ok(value)) if is_current => return Ok(Some(value)),
                Err(error) if is_current && !error.is_outage() => return Err(error),
                Ok(Ok(value)) => previous = Some(value),
                _ => {}
            }
        }
        let Some(file) = self.access(|_| file::open(path))? else { return Ok(None) };
        let value = self.access(|_| derive(file, previous.as_deref())).map(Rc::new);
        let erased = value.clone().map(|value| value as Rc<dyn Any>);
        let read_at = self.databases.order.now();
        self.databases.order.advance_to(read_at);
        self.files.insert(path.into(), Cached { stamp, value: erased, read_at, was_used: true });
        value.map(Some)
    }

    /// A file that has only just been written is read again, as it may have changed unseen. Mostly it has not.
    pub fn parsed<T: 'static>(
        &mut self,
        path: &Path,
        parse: impl FnOnce(Vec<u8>) -> Result<T>,
    ) -> Result<Option<Rc<T>>> {
        let parsed = self.derived(path, |file, previous: Option<&(u64, Rc<T>)>| {
            let bytes = file::read_whole(file, path)?;
            let digest = hash(&bytes);
            match previous.filter(|(known, _)| *known == digest) {
                Some(same) => Ok(same.clone()),
                None => Ok((digest, Rc::new(parse(bytes)?))),
            }
        })?;
        Ok(parsed.map(|parsed| parsed.1.clone()))
    }

    /// The entries of a folder whose names, URL-decoded and in lower case, start with `prefix`.
    pub fn names(&mut self, folder: &Path, prefix: &str) -> Result<Vec<Arc<str>>> {
        let listing = self.folder(folder)?;
        let (names, digest) = (listing.starting_with(prefix).cloned().collect(), listing.digest(prefix));
        self.saw(Kind::Folder, folder, Seen::Names(prefix.into(), digest));
        Ok(names)
    }

    /// Like `names`, with `text` anywhere in the name.
    pub fn names_containing(&mut self, folder: &Path, text: &str) -> Result<Vec<Arc<str>>> {
        let listing = self.folder(folder)?;
        let (names, digest) = (listing.containing(text).cloned().collect(), listing.digest(""));
        self.saw(Kind::Folder, folder, Seen::Names("".into(), digest));
        Ok(names)
    }

    fn folder(&mut self, path: &Path) -> Result<&Folder> {
        self.access(|disk| {
            let folder = disk.folders.entry(path.into()).or_default();
            folder.refresh(path, disk.trusts_events)?;
            Ok(&*folder)
        })
    }

    /// Brings a folder's listing up to date, whatever events are still on their way.
    pub fn list_again(&mut self, folder: &Path) -> Result<()> {
        self.access(|disk| disk.folders.entry(folder.into()).or_default().refresh(folder, false))
    }

    /// Takes in a file event.
    pub fn note_event(&mut self, path: &Path) {
        if let Some(folder) = path.parent().and_then(|parent| self.folders.get_mut(parent)) {
            folder.note_event(path);
        }
    }

    pub fn process(&mut self, pid: u32) -> Process {
        let process = Process::find(pid);
        self.unwatched(|disk| disk.saw(Kind::Process(pid), Path::new(""), Seen::Process(process)));
        process
    }

    /// The SQLite file at `path`.
    pub fn database(&mut self, path: &Path) -> Result<Option<Database>> {
        self.open(Address { path: path.into(), anchor: None })
    }

    /// The store in PostgreSQL that the SQLite file `stub` stands for.
    pub fn postgres(&mut self, stub: &Database, anchor: Arc<Anchor>) -> Result<Option<Database>> {
        self.open(Address { path: stub.path.clone(), anchor: Some(anchor) })
    }

    fn open(&mut self, address: Address) -> Result<Option<Database>> {
        let database = self.access(|disk| disk.databases.open(&address))?;
        let seen = Seen::Schema(database.as_ref().map(Database::schema_version));
        self.saw_in(database.as_ref().map_or(address, Database::address), seen);
        Ok(database)
    }

    pub fn query(&mut self, database: &Database, sql: &str, params: &[Cell]) -> Result<Rc<Rows>> {
        let (query, version, rows) = self.access(|disk| disk.databases.query(&database.address(), sql, params))?;
        let seen = if self.reading.is_scanning { Seen::Scan(version) } else { Seen::Rows(query, rows.digest) };
        self.saw_in(database.address(), seen);
        Ok(rows)
    }

    /// For bulky rows whose every change also shows in an earlier, cheaper query.
    pub fn query_bulk(&mut self, database: &Database, sql: &str, params: &[Cell]) -> Result<Rc<Rows>> {
        let (query, _, rows) = self.access(|disk| disk.databases.query(&database.address(), sql, params))?;
        if !self.reading.is_scanning && rows.bytes() <= PREFETCHED_BYTES {
            self.saw_in(database.address(), Seen::Unchecked(query));
        }
        Ok(rows)
    }

    /// Readings mostly repeat their queries, so this fetches those of earlier ones, in one request to each database.
    pub fn prefetch<'a>(&mut self, dependencies: impl Iterator<Item = &'a Arc<Dependency>>) {
        let mut queries = HashMap::<_, HashSet<_>>::default();
        for Dependency { source, seen } in dependencies.map(Arc::as_ref) {
            if let Seen::Rows(query, _) | Seen::Unchecked(query) = seen {
                queries.entry(source.address()).or_default().insert(query);
            }
        }
        self.begin_reading();
        for (address, queries) in queries {
            // The readings will meet any failure for themselves.
            let _ = self.databases.prefetch(&address, queries);
        }
    }

    /// Lets go of whatever is neither followed nor was used since the last call.
    pub fn tidy(&mut self, followed: &HashSet<&Path>) {
        self.files.retain(|path, cached| std::mem::take(&mut cached.was_used) || followed.contains(&**path));
        self.folders.retain(|path, folder| std::mem::take(&mut folder.was_used) || followed.contains(&**path));
        self.dependencies.retain(|dependency| Arc::strong_count(dependency) > 1);
        self.databases.tidy(followed);
    }
}

/// The same in every process, so that a reader can send a name's hash for the name.
pub fn hash(bytes: &[u8]) -> u64 {
    foldhash::fast::FixedState::default().hash_one(bytes)
}
