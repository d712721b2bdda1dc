//! One `notify` watcher for every folder of interest. A folder that does not exist yet is covered by
//! watching its nearest ancestor.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use foldhash::{HashMap, HashSet};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::worker::Input;
use crate::disk::Source;
use crate::disk::file::Stamp;

pub struct Watcher {
    inbox: Sender<Input>,
    backend: Option<RecommendedWatcher>,
    /// `None` for a folder that could not be covered.
    wanted: HashMap<PathBuf, Option<Cover>>,
    /// The inode of each watched folder, by its real path.
    watched: HashMap<PathBuf, u64>,
}

/// The folder that is watched for a wanted one: itself, or its nearest ancestor that exists.
#[derive(PartialEq)]
struct Cover {
    name: PathBuf,
    real: PathBuf,
    inode: u64,
}

impl Cover {
    fn of(folder: &Path) -> Option<Self> {
        let name = folder.ancestors().find(|ancestor| ancestor.is_dir())?;
        Some(Self { name: name.into(), real: name.canonicalize().ok()?, inode: Stamp::of(name).ok()??.inode })
    }
}

impl Watcher {
    pub fn new(inbox: Sender<Input>) -> Self {
        Self { inbox, backend: None, wanted: HashMap::default(), watched: HashMap::default() }
    }

    /// `None` if the folder is not wanted yet.
    pub fn covers(&self, folder: &Path) -> Option<bool> {
        self.wanted.get(folder).map(Option::is_some)
    }

    pub fn is_watching(&self, source: &Source) -> bool {
        source.folder().and_then(|folder| self.covers(folder)) == Some(true)
    }

    pub fn cover(&mut self, folder: &Path) {
        let cover = loop {
            let cover = Cover::of(folder).filter(|cover| self.watch(cover).is_some());
            // A deeper folder may appear before the watch on this one is in place.
            if cover.is_none() || cover == Cover::of(folder) {
                break cover;
            }
        };
        self.wanted.insert(folder.into(), cover);
    }

    /// Ends the events of a folder, under all of its names, until it is covered again.
    pub fn uncover(&mut self, folder: &Path) {
        let Some(Cover { real, .. }) = self.wanted.get_mut(folder).and_then(Option::take) else { return };
        self.wanted.values_mut().for_each(|cover| drop(cover.take_if(|cover| cover.real == real)));
        self.unwatch(&real);
    }

    fn watch(&mut self, cover: &Cover) -> Option<()> {
        if self.watched.get(&cover.real) != Some(&cover.inode) {
            self.unwatch(&cover.real);
            self.backend = self.backend.take().or_else(|| start(self.inbox.clone()));
            self.backend.as_mut()?.watch(&cover.real, RecursiveMode::NonRecursive).ok()?;
            self.watched.insert(cover.real.clone(), cover.inode);
        }
        Some(())
    }

    fn unwatch(&mut self, real: &Path) {
        if let Some((_, backend)) = self.watched.remove(real).zip(self.backend.as_mut()) {
            // It fails if the folder is gone, and then so is the watch.
            let _ = backend.unwatch(real);
        }
    }

    /// An event's path, under each name by which it or its folder is watched.
    pub fn names_of(&self, real: &Path) -> impl Iterator<Item = PathBuf> {
        self.wanted.values().flatten().filter_map(move |cover| match real.file_name() {
            Some(file) if real.parent() == Some(&cover.real) => Some(cover.name.join(file)),
            _ => (cover.real == real).then(|| cover.name.clone()),
        })
    }

    /// Covers again the wanted folders at or below `path`, and says whether there were any. After an event for
    /// `path` their watches are set anew, since a folder that was made again can have its old inode.
    pub fn cover_again(&mut self, path: &Path, had_event: bool) -> bool {
        let below: Vec<_> = self.wanted.extract_if(|folder, _| folder.starts_with(path)).collect();
        for (folder, cover) in &below {
            if let Some(cover) = cover.as_ref().filter(|cover| had_event && cover.name.starts_with(path)) {
                self.watched.entry(cover.real.clone()).and_modify(|inode| *inode = 0);
            }
            self.cover(folder);
        }
        !below.is_empty()
    }

    pub fn keep_only(&mut self, folders: &HashSet<&Path>) {
        self.wanted.retain(|folder, _| folders.contains(folder.as_path()));
        let needed: HashSet<_> = self.wanted.values().flatten().map(|cover| &cover.real).collect();
        for real in self.watched.keys().filter(|real| !needed.contains(real)).cloned().collect::<Vec<_>>() {
            self.unwatch(&real);
        }
    }
}

fn start(inbox: Sender<Input>) -> Option<RecommendedWatcher> {
    let forward = move |event: notify::Result<Event>| match event {
        Ok(event) if !event.need_rescan() => {
            for path in event.paths.into_iter().filter(|path| path.extension() != Some("tmp".as_ref())) {
                let _ = inbox.send(Input::Changed(path));
            }
        }
        _ => drop(inbox.send(Input::EventsLost)),
    };
    // Our own reads would count as access, and the gateway sets modes after most writes.
    let kinds = EventKindMask::CORE - EventKindMask::MODIFY_META;
    RecommendedWatcher::new(forward, Config::default().with_event_kinds(kinds)).ok()
}
