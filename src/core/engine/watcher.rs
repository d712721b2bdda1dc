//! One `notify` watcher for every folder of interest. A folder that does not exist yet is covered by
//! watching its nearest ancestor.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use foldhash::{HashMap, HashSet};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Message;
use crate::disk::Source;
use crate::disk::file::Stamp;

pub struct Watcher {
    inbox: Sender<Message>,
    backend: Option<RecommendedWatcher>,
    /// `None` for a folder that could not be covered.
    wanted: BTreeMap<PathBuf, Option<Anchor>>,
    /// By real path: the inode, and the names by which the folder is wanted.
    watched: HashMap<PathBuf, (u64, HashSet<PathBuf>)>,
}

#[derive(PartialEq)]
struct Anchor {
    name: PathBuf,
    real: PathBuf,
    inode: u64,
}

impl Anchor {
    fn of(folder: &Path) -> Option<Self> {
        let name = folder.ancestors().find(|ancestor| ancestor.is_dir())?;
        Some(Self { name: name.into(), real: name.canonicalize().ok()?, inode: Stamp::of(name).ok()??.inode })
    }
}

impl Watcher {
    pub fn new(inbox: Sender<Message>) -> Self {
        Self { inbox, backend: None, wanted: BTreeMap::new(), watched: HashMap::default() }
    }

    /// `None` if the folder is not wanted yet.
    pub fn covers(&self, folder: &Path) -> Option<bool> {
        self.wanted.get(folder).map(Option::is_some)
    }

    pub fn is_watching(&self, source: &Source) -> bool {
        source.folder().and_then(|folder| self.covers(folder)) == Some(true)
    }

    pub fn cover(&mut self, folder: &Path) {
        let mut anchor = Anchor::of(folder);
        // A deeper folder may appear before the watch on this one is in place.
        while let Some(watched) = anchor.take_if(|anchor| self.watch(anchor).is_some()) {
            anchor = Anchor::of(folder);
            if anchor.as_ref() == Some(&watched) {
                self.wanted.insert(folder.into(), anchor);
                return;
            }
        }
        self.wanted.insert(folder.into(), None);
    }

    fn watch(&mut self, anchor: &Anchor) -> Option<()> {
        if self.watched.get(&anchor.real).is_none_or(|(inode, _)| *inode != anchor.inode) {
            if self.backend.is_none() {
                self.backend = Some(start(self.inbox.clone())?);
            }
            self.unwatch(&anchor.real);
            self.backend.as_mut()?.watch(&anchor.real, RecursiveMode::NonRecursive).ok()?;
        }
        let (inode, names) = self.watched.entry(anchor.real.clone()).or_default();
        *inode = anchor.inode;
        names.insert(anchor.name.clone());
        Some(())
    }

    fn unwatch(&mut self, real: &Path) {
        if let Some(backend) = self.backend.as_mut().filter(|_| self.watched.contains_key(real)) {
            // It fails if the folder is gone, and then so is the watch.
            let _ = backend.unwatch(real);
        }
    }

    /// An event's path, under each name by which its folder is wanted.
    pub fn names_of(&self, real: &Path) -> Vec<PathBuf> {
        let names = |real| self.watched.get(real).into_iter().flat_map(|(_, names)| names);
        let in_folder = real
            .parent()
            .zip(real.file_name())
            .into_iter()
            .flat_map(|(folder, file)| names(folder).map(move |name| name.join(file)));
        in_folder.chain(names(real).cloned()).collect()
    }

    /// Watches anew the wanted folders at or below a path that has changed, and says whether there were any.
    pub fn recover_below(&mut self, path: &Path) -> bool {
        let from_path = self.wanted.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        let below: Vec<_> =
            from_path.map(|(folder, _)| folder).take_while(|folder| folder.starts_with(path)).cloned().collect();
        for folder in &below {
            // A folder that was made again can have its old inode.
            let stale = self.wanted.get(folder).and_then(Option::as_ref).filter(|anchor| anchor.name.starts_with(path));
            if let Some((inode, _)) = stale.and_then(|anchor| self.watched.get_mut(&anchor.real)) {
                *inode = 0;
            }
            self.cover(folder);
        }
        !below.is_empty()
    }

    pub fn recover_all(&mut self) {
        for folder in self.wanted.keys().cloned().collect::<Vec<_>>() {
            self.cover(&folder);
        }
    }

    pub fn keep_only(&mut self, folders: &HashSet<&Path>) {
        self.wanted.retain(|folder, _| folders.contains(folder.as_path()));
        let anchors: HashSet<_> = self.wanted.values().flatten().map(|anchor| &anchor.real).collect();
        for real in self.watched.keys().filter(|real| !anchors.contains(real)).cloned().collect::<Vec<_>>() {
            self.unwatch(&real);
            self.watched.remove(&real);
        }
    }
}

fn start(inbox: Sender<Message>) -> Option<RecommendedWatcher> {
    let forward = move |event: notify::Result<Event>| match event {
        Ok(event) if !event.need_rescan() => {
            for path in
                event.paths.into_iter().filter(|path| path.extension().is_none_or(|extension| extension != "tmp"))
            {
                let _ = inbox.send(Message::Changed(path));
            }
        }
        _ => drop(inbox.send(Message::Rescan)),
    };
    // Our own reads would count as access, and the gateway sets modes after most writes.
    let kinds = EventKindMask::CORE - EventKindMask::MODIFY_META;
    RecommendedWatcher::new(forward, Config::default().with_event_kinds(kinds)).ok()
}
