//! One of the engine's threads: takes in questions and events, looks at what is due, and sleeps.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::Pass;
use super::followers::{Followed, Follower, Followers};
use super::pace::{Budget, COMMIT_TIME};
use super::thread::Thread;
use super::watcher::Watcher;
use crate::disk::file::SIDE_FILES;
use crate::disk::{Dependencies, Disk, Kind, Source};

/// What has not been needed for one or two of these is let go, and in the end so is the thread.
const TIDY_EVERY: Duration = Duration::from_millis(2500);
/// Keeps a flood of inputs from putting off the looks.
const INPUTS_PER_ROUND: usize = 4096;
/// How many followers' rows are fetched in one request, and so held in memory together.
const PREFETCHED_TOGETHER: usize = 32;
/// More followers than this are a crowd, for which a busy database is polled.
const CROWD: usize = 250;

pub(super) enum Input {
    Ask(Box<dyn FnOnce(&mut Pass) + Send>),
    Follow(u64, Follower),
    Forget(u64),
    Changed(PathBuf),
    EventsLost,
    Nudge,
}

struct Worker {
    disk: Disk,
    watcher: Watcher,
    followers: Followers,
    /// On the thread for scans, all looks share a budget.
    scans: Option<Budget>,
    next_poll: Option<Instant>,
    was_asked: bool,
}

pub fn run(thread: &Thread, inbox: &Receiver<Input>, own_sender: Sender<Input>) {
    let mut worker = Worker {
        disk: Disk::new(&thread.program, thread.may_scan),
        watcher: Watcher::new(own_sender),
        followers: Followers::default(),
        scans: thread.may_scan.then(Budget::full),
        next_poll: None,
        was_asked: false,
    };
    let mut next_tidy = Instant::now() + TIDY_EVERY;
    loop {
        let wake_at = worker.next_look().into_iter().chain(worker.next_poll).fold(next_tidy, Instant::min);
        let first = match wake_at.saturating_duration_since(Instant::now()) {
            // Waking for each of a commit's events would cost more than the glance that follows them.
            short if short <= COMMIT_TIME => {
                std::thread::sleep(short);
                None
            }
            long => inbox.recv_timeout(long).ok(),
        };
        worker.round(first.into_iter().chain(inbox.try_iter()).take(INPUTS_PER_ROUND).collect());
        if Instant::now() < next_tidy {
            continue;
        }
        next_tidy = Instant::now() + TIDY_EVERY;
        if worker.tidy() {
            // With the lock held no waiter can send, so no question is lost.
            let mut sender = thread.inbox();
            let late: Vec<_> = inbox.try_iter().collect();
            if !late.iter().any(|input| matches!(input, Input::Ask(_) | Input::Follow(..))) {
                *sender = None;
                return;
            }
            drop(sender);
            worker.round(late);
        }
    }
}

impl Worker {
    fn next_look(&self) -> Option<Instant> {
        let due = self.followers.sources.values().filter_map(|followed| followed.pace.due).min()?;
        Some(self.scans.as_ref().map_or(due, |budget| budget.free_at.max(due)))
    }

    fn round(&mut self, inputs: Vec<Input>) {
        let (mut asks, mut changed) = (Vec::new(), HashSet::default());
        for input in inputs {
            match input {
                Input::Ask(ask) => asks.push(ask),
                Input::Follow(id, follower) => self.follow(id, follower, &Dependencies::default()),
                Input::Forget(id) => drop(self.followers.remove(id)),
                Input::Changed(path) => changed.extend(self.watcher.names_of(&path)),
                Input::EventsLost => self.next_poll = Some(Instant::now()),
                Input::Nudge => {
                    let urgent = self.followers.sources.iter_mut().filter(|(source, _)| source.is_urgent);
                    urgent.for_each(|(_, followed)| followed.pace.after_nudge());
                }
            }
        }
        for path in changed {
            self.take_event(&path);
        }
        if self.next_poll.is_some_and(|poll| poll <= Instant::now()) {
            self.next_poll = self.followers.by_id.values().map(|follower| Instant::now() + follower.cadence.poll).min();
            self.watcher.cover_again(Path::new(""), false);
            self.doubt(Path::new(""));
        }
        self.disk.begin_pass();
        self.look_at_due_sources();
        self.disk.trust_events(false);
        self.was_asked |= !asks.is_empty();
        let mut pass = Pass::new(&mut self.disk);
        for ask in asks {
            ask(&mut pass);
        }
    }

    /// A source may have changed unnoticed since the reading, unless it was already followed as one of `before`.
    fn follow(&mut self, id: u64, follower: Follower, before: &Dependencies) {
        let dependencies = follower.dependencies.clone();
        self.next_poll = self.next_poll.into_iter().chain([Instant::now() + follower.cadence.poll]).min();
        self.followers.insert(id, follower, self.scans.is_none());
        let before: HashSet<_> = before.iter().map(|dependency| &dependency.source).collect();
        for source in dependencies.iter().map(|dependency| &dependency.source).filter(|new| !before.contains(new)) {
            if let Some(folder) = source.folder().filter(|folder| self.watcher.covers(folder).is_none()) {
                self.watcher.cover(folder);
                self.doubt(folder);
            }
            if let Some(followed) = self.followers.source(source) {
                followed.pace.set_watched(source, self.watcher.is_watching(source));
                followed.pace.after_event();
            }
        }
    }

    fn take_event(&mut self, path: &Path) {
        self.disk.note_event(path);
        let database = path.to_str().and_then(|path| SIDE_FILES.iter().find_map(|suffix| path.strip_suffix(suffix)));
        let (folder, database) = (path.parent().unwrap_or(path), database.map_or(path, Path::new));
        for (kind, path) in [(Kind::File, path), (Kind::Folder, folder), (Kind::Sqlite, database)] {
            if let Some(followed) = self.followers.source(&Source { kind, path: path.into(), is_urgent: true }) {
                followed.pace.after_event();
            }
        }
        if self.watcher.cover_again(path, true) {
            self.doubt(path);
        }
    }

    /// Looks at everything at or below `folder` without relying on its events.
    fn doubt(&mut self, folder: &Path) {
        for (source, followed) in &mut self.followers.sources {
            if source.folder().is_some_and(|own| own.starts_with(folder)) {
                followed.pace.set_watched(source, self.watcher.is_watching(source));
                followed.pace.look_now();
                followed.is_in_doubt = true;
            }
        }
    }

    fn look_at_due_sources(&mut self) {
        let began = Instant::now();
        let cadences: Vec<_> = match &self.scans {
            Some(budget) if budget.free_at > began => return,
            Some(_) => self.followers.by_id.values().map(|follower| follower.cadence).collect(),
            None => Vec::new(),
        };
        for source in self.followers.take_due(began) {
            self.look_at(&source);
        }
        let rest = cadences.iter().map(|cadence| (cadence.rest_after_scan)(began.elapsed())).min();
        self.scans.iter_mut().for_each(|budget| budget.owe(rest.unwrap_or_default()));
    }

    fn look_at(&mut self, source: &Source) {
        let (began, Some(followed)) = (Instant::now(), self.followers.source(source)) else { return };
        self.disk.trust_events(!std::mem::take(&mut followed.is_in_doubt) && self.watcher.is_watching(source));
        let (is_glance, written) = (followed.pace.must_glance(), followed.dependents.read_log(&mut self.disk, source));
        if written.as_ref().is_none_or(|written| !written.may_be_committing) {
            followed.pace.stop_retrying();
        }
        let outdated = match written {
            Some(written) if is_glance => followed.dependents.outdated_at_a_glance(&mut self.disk, source, &written),
            None if is_glance => HashSet::default(),
            _ => followed.dependents.outdated(&mut self.disk, source),
        };
        let changed = self.ask_again(&outdated);
        let is_crowded = self.followers.by_id.len() > CROWD;
        let Some(Followed { pace, .. }) = self.followers.sources.get_mut(source) else { return };
        pace.after_look(is_glance, is_crowded, began.elapsed(), changed);
        if let Some(folder) = source.folder().filter(|_| is_crowded && pace.is_swamped()) {
            // Taking in each event would cost more than ticking. The next poll watches the folder again.
            self.watcher.uncover(folder);
            self.doubt(Path::new(""));
        }
    }

    /// Says how many answers had changed.
    fn ask_again(&mut self, ids: &HashSet<u64>) -> u32 {
        self.disk.trust_events(true);
        let mut outdated: Vec<_> = ids.iter().filter_map(|id| Some((*id, self.followers.remove(*id)?))).collect();
        let (mut pass, mut rechecked, mut changed) = (Pass::new(&mut self.disk), Vec::new(), 0);
        for together in outdated.chunks_mut(PREFETCHED_TOGETHER) {
            pass.disk.prefetch(together.iter().flat_map(|(_, follower)| follower.dependencies.iter()));
            rechecked.extend(together.iter_mut().map(|(_, follower)| (follower.recheck)(&mut pass)));
        }
        for ((id, follower), dependencies) in outdated.into_iter().zip(rechecked) {
            match dependencies {
                Some(dependencies) => self.follow(id, Follower { dependencies, ..follower }, &follower.dependencies),
                None => changed += 1,
            }
        }
        changed
    }

    /// Says whether nothing is left to do.
    fn tidy(&mut self) -> bool {
        let sources = &mut self.followers.sources;
        sources.retain(|_, followed| !followed.dependents.is_empty());
        self.watcher.keep_only(&sources.keys().filter_map(Source::folder).collect());
        self.disk.tidy(&sources.keys().map(|source| &*source.path).collect());
        !std::mem::take(&mut self.was_asked) && self.followers.by_id.is_empty()
    }
}
