//! All reading goes through here. It caches what has not changed, and notes what each read depended on,
//! so that the engine can tell when to read again without knowing any store.

pub mod file;
mod folder;
mod haystack;
pub mod json;
mod order;
mod process;
pub mod sqlite;
mod trail;

use std::any::Any;
use std::ffi::OsString;
use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use self::file::Stamp;
use self::folder::Folder;
pub use self::haystack::Haystack;
use self::order::Moment;
pub use self::process::Process;
use self::sqlite::{Cell, Database, Databases, Rows, Sqlite};
pub use self::trail::{Kind, Seen, Source, State, Trail};
use crate::Result;

pub struct Disk {
    databases: Databases,
    files: HashMap<Arc<Path>, Cached>,
    folders: HashMap<Arc<Path>, Folder>,
    /// What `once_per_pass` has read, by its question's hash.
    this_pass: HashMap<u64, (Rc<dyn Any>, Trail)>,
    paths: HashMap<OsString, Arc<Path>>,
    trail: Trail,
    wants_events: bool,
    rows_are: Kind,
    trusts_events: bool,
}

struct Cached {
    stamp: Stamp,
    value: Result<Rc<dyn Any>>,
    read_at: Moment,
    was_used: bool,
}

impl Disk {
    pub fn new(sqlite: Box<dyn Sqlite>) -> Self {
        Self {
            databases: Databases::new(sqlite),
            files: HashMap::default(),
            folders: HashMap::default(),
            this_pass: HashMap::default(),
            paths: HashMap::default(),
            trail: Trail::default(),
            wants_events: true,
            rows_are: Kind::Database,
            trusts_events: false,
        }
    }

    /// Everything read from now on is at least as new as this moment.
    pub fn begin_pass(&mut self) {
        self.databases.begin_pass();
        self.this_pass.clear();
    }

    pub fn shed_rows(&mut self) {
        self.databases.shed_rows();
    }

    /// Whether a folder's listing may be kept up by file events, rather than by listing it again.
    pub fn trust_events(&mut self, trusts: bool) {
        self.trusts_events = trusts;
    }

    pub fn traced<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> (T, Trail) {
        (self.wants_events, self.rows_are) = (true, Kind::Database);
        self.trail = Trail::default();
        self.databases.order.begin_reading();
        let value = read(self);
        self.trail.0.shrink_to_fit();
        (value, std::mem::take(&mut self.trail))
    }

    /// What `read` touches is looked at on a slow timer instead of being watched.
    pub fn unwatched<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.wants_events, false);
        let value = read(self);
        self.wants_events = before;
        value
    }

    /// What `read` finds in databases takes a scan of their tables to look at again.
    pub fn scanning<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.rows_are = Kind::Scan;
        let value = read(self);
        self.rows_are = Kind::Database;
        value
    }

    /// For what many readings have in common, and may be a little older than the rest of them.
    pub fn once_per_pass<T: Clone + 'static>(&mut self, about: impl Hash, read: impl FnOnce(&mut Self) -> T) -> T {
        let question = self.this_pass.hasher().hash_one(about);
        if let Some((value, trail)) = self.this_pass.get(&question)
            && let Some(value) = value.downcast_ref::<T>()
        {
            self.trail.0.extend_from_slice(&trail.0);
            return value.clone();
        }
        let start = self.trail.0.len();
        let value = read(self);
        self.this_pass.insert(question, (Rc::new(value.clone()), Trail(self.trail.0[start..].to_vec())));
        value
    }

    fn saw(&mut self, kind: Kind, path: &Path, seen: Seen) {
        let source = Source { kind, path: self.shared(path), wants_events: self.wants_events };
        // A database is opened once for each store in it.
        let is_same = |(known, then): &(Source, Seen)| {
            matches!((then, &seen), (Seen::Schema(then), Seen::Schema(now)) if then == now) && *known == source
        };
        if !(matches!(seen, Seen::Schema(_)) && self.trail.0.iter().any(is_same)) {
            self.trail.0.push((source, seen));
        }
    }

    /// A thousand trails name the same few paths.
    fn shared(&mut self, path: &Path) -> Arc<Path> {
        if let Some(known) = self.paths.get(path.as_os_str()) {
            return known.clone();
        }
        self.paths.entry(path.into()).or_insert_with(|| path.into()).clone()
    }

    pub fn stat(&mut self, path: &Path) -> Result<Option<Stamp>> {
        let stamp = Stamp::of(path)?;
        self.saw(Kind::File, path, Seen::File(stamp));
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
                Err(error) if is_current => return Err(error),
                Ok(Ok(value)) => previous = Some(value),
                _ => {}
            }
        }
        let Some(file) = file::open(path)? else { return Ok(None) };
        let value = derive(file, previous.as_deref()).map(Rc::new);
        let erased = value.clone().map(|value| value as Rc<dyn Any>);
        let read_at = self.databases.order.now();
        self.databases.order.advance_to(read_at);
        self.files.insert(path.into(), Cached { stamp, value: erased, read_at, was_used: true });
        value.map(Some)
    }

    pub fn parsed<T: 'static>(
        &mut self,
        path: &Path,
        parse: impl FnOnce(Vec<u8>) -> Result<T>,
    ) -> Result<Option<Rc<T>>> {
        self.derived(path, |file, _| parse(file::read_whole(file, path)?))
    }

    /// The entries of a folder whose names, URL-decoded and in lower case, start with `prefix`.
    pub fn names(&mut self, folder: &Path, prefix: &str) -> Result<Vec<Arc<str>>> {
        let listing = self.folder(folder)?;
        let (names, digest) = (listing.starting_with(prefix).cloned().collect(), listing.digest(prefix));
        self.saw(Kind::Folder, folder, Seen::Names { prefix: prefix.into(), digest });
        Ok(names)
    }

    /// Like `names`, with `text` anywhere in the name.
    pub fn names_containing(&mut self, folder: &Path, text: &str) -> Result<Vec<Arc<str>>> {
        let listing = self.folder(folder)?;
        let (names, digest) = (listing.containing(text).cloned().collect(), listing.digest(""));
        self.saw(Kind::Folder, folder, Seen::Names { prefix: "".into(), digest });
        Ok(names)
    }

    fn folder(&mut self, path: &Path) -> Result<&Folder> {
        let folder = self.folders.entry(path.into()).or_default();
        folder.refresh(path, self.trusts_events)?;
        Ok(folder)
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

    pub fn database(&mut self, path: &Path) -> Result<Option<Database>> {
        let database = self.databases.open(path)?;
        let path = database.as_ref().map_or(path, |database| &database.path);
        self.saw(Kind::Database, path, Seen::Schema(database.as_ref().map(Database::digest)));
        Ok(database)
    }

    pub fn query(&mut self, database: &Database, sql: &str, params: &[Cell]) -> Result<Rc<Rows>> {
        let (query, version, rows) = self.databases.query(&database.path, sql, params)?;
        self.saw(self.rows_are, &database.path, Seen::Rows { query, version, digest: rows.digest });
        Ok(rows)
    }

    /// For bulky rows whose every change also shows in an earlier, cheaper query.
    pub fn query_bulk(&mut self, database: &Database, sql: &str, params: &[Cell]) -> Result<Rc<Rows>> {
        let (query, _, rows) = self.databases.query(&database.path, sql, params)?;
        self.saw(Kind::Database, &database.path, Seen::Bulk(query));
        Ok(rows)
    }

    /// Lets go of whatever is neither `needed` nor was used since the last call.
    pub fn tidy(&mut self, needed: impl Fn(Kind, &Arc<Path>) -> bool) {
        self.files.retain(|path, cached| std::mem::take(&mut cached.was_used) || needed(Kind::File, path));
        self.folders.retain(|path, folder| std::mem::take(&mut folder.was_used) || needed(Kind::Folder, path));
        self.paths.retain(|_, path| Arc::strong_count(path) > 1);
        self.databases.tidy(|path| needed(Kind::Database, path));
    }
}
