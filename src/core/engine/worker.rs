//! One of the engine's threads: takes in questions and events, looks at what is due, and sleeps.

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::followers::{Follower, Followers, Recheck};
use super::pace::ScanBudgets;
use super::watcher::Watcher;
use super::{Message, Pass, Thread};
use crate::disk::file::SIDE_FILES;
use crate::disk::{Dependency, Disk, Kind, Source};

/// What has not been needed for one or two of these is let go, and in the end so is the thread.
const TIDY_EVERY: Duration = Duration::from_millis(2500);
/// Keeps a flood of messages from putting off the looks.
const MESSAGES_PER_ROUND: usize = 4096;
const RETRY_IN_OUTAGE: Duration = Duration::from_millis(250);

struct Worker {
    disk: Disk,
    watcher: Watcher,
    followers: Followers,
    scans: ScanBudgets,
    is_for_scans: bool,
    next_poll: Option<Instant>,
    was_asked: bool,
}

pub fn run(thread: &Thread, inbox: &Receiver<Message>, own_sender: Sender<Message>) {
    let mut worker = Worker {
        disk: Disk::new(&thread.program, thread.may_scan),
        watcher: Watcher::new(own_sender),
        followers: Followers::default(),
        scans: ScanBudgets::default(),
        is_for_scans: thread.may_scan,
        next_poll: None,
        was_asked: false,
    };
    let mut next_tidy = Instant::now() + TIDY_EVERY;
    loop {
        let wake_at = worker.followers.next_due().into_iter().chain(worker.next_poll).fold(next_tidy, Instant::min);
        let first = inbox.recv_timeout(wake_at.saturating_duration_since(Instant::now())).ok();
        worker.round(first.into_iter().chain(inbox.try_iter()).take(MESSAGES_PER_ROUND).collect());
        if Instant::now() < next_tidy {
            continue;
        }
        next_tidy = Instant::now() + TIDY_EVERY;
        if worker.tidy() {
            // With the lock held no waiter can send, so no question is lost.
            let mut sender = thread.inbox();
            let late: Vec<_> = inbox.try_iter().collect();
            if !late.iter().any(|message| matches!(message, Message::Ask(_) | Message::Follow(..))) {
                *sender = None;
                return;
            }
            drop(sender);
            worker.round(late);
        }
    }
}

impl Worker {
    fn round(&mut self, messages: Vec<Message>) {
        let (mut asks, mut changed) = (Vec::new(), HashSet::default());
        for message in messages {
            match message {
                Message::Ask(ask) => asks.push(ask),
                Message::Follow(id, follower) => self.follow(id, follower, &[]),
                Message::Forget(id) => drop(self.followers.remove(id)),
                Message::Changed(path) => changed.extend(self.watcher.names_of(&path)),
                Message::Rescan => self.next_poll = Some(Instant::now()),
                Message::Nudge => {
                    let urgent = self.followers.sources.iter_mut().filter(|(source, _)| source.is_urgent);
                    urgent.for_each(|(_, followed)| followed.pace.after_nudge());
                }
            }
        }
        for path in changed {
            self.take_event(&path);
        }
        if self.next_poll.is_some_and(|poll| poll <= Instant::now()) {
            self.next_poll = self.followers.shortest_poll().map(|poll| Instant::now() + poll);
            self.watcher.recover_all();
            self.doubt(Path::new(""));
        }
        self.disk.begin_pass();
        for source in self.followers.take_due(Instant::now()) {
            self.look_at(&source);
        }
        self.ask_again(self.followers.postponed_until(Instant::now()));
        self.disk.trust_events(false);
        self.was_asked |= !asks.is_empty();
        let mut pass = Pass::new(&mut self.disk, &mut self.scans);
        for ask in asks {
            ask(&mut pass);
        }
    }

    /// A source may have changed unnoticed since the reading, unless it was already followed as one of `before`.
    fn follow(&mut self, id: u64, follower: Follower, before: &[Dependency]) {
        let dependencies = follower.dependencies.clone();
        self.next_poll = self.next_poll.into_iter().chain([Instant::now() + follower.poll]).min();
        self.followers.insert(id, follower, !self.is_for_scans);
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
        if self.watcher.recover_below(path) {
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

    fn look_at(&mut self, source: &Source) {
        let (began, Some(followed)) = (Instant::now(), self.followers.source(source)) else { return };
        self.disk.trust_events(!std::mem::take(&mut followed.is_in_doubt));
        let (is_glance, written) = (followed.pace.must_glance(), followed.dependents.read_log(&mut self.disk, source));
        if written.as_ref().is_none_or(|written| !written.may_be_committing) {
            followed.pace.stop_retrying();
        }
        let outdated = match written {
            Some(written) if is_glance => followed.dependents.outdated_at_a_glance(&mut self.disk, source, &written),
            None if is_glance => HashSet::default(),
            _ => followed.dependents.outdated(&mut self.disk, source),
        };
        self.scans.looks += began.elapsed();
        let changed = self.ask_again(outdated);
        if let Some(followed) = self.followers.sources.get_mut(source) {
            followed.pace.after_look(is_glance, began.elapsed(), changed);
        }
    }

    /// Says how many answers had changed.
    fn ask_again(&mut self, ids: HashSet<u64>) -> u32 {
        self.disk.trust_events(true);
        let (mut ready, mut unchanged, mut changed) = (Vec::new(), Vec::new(), 0);
        for id in ids {
            let Some((follower, was_following)) = self.followers.remove(id) else { continue };
            match self.scans.rests_until(follower.question).filter(|_| self.is_for_scans) {
                Some(until) => self.followers.postpone(id, follower, until),
                None => ready.push((id, follower, was_following)),
            }
        }
        let (mut pass, retry_at) = (Pass::new(&mut self.disk, &mut self.scans), Instant::now() + RETRY_IN_OUTAGE);
        for (id, mut follower, was_following) in ready {
            match (follower.recheck)(&mut pass) {
                Recheck::Changed => changed += 1,
                Recheck::Outage => self.followers.postpone(id, follower, retry_at),
                Recheck::Same(dependencies) => {
                    let before = std::mem::replace(&mut follower.dependencies, dependencies);
                    unchanged.push((id, follower, was_following.then_some(before)));
                }
            }
        }
        for (id, follower, before) in unchanged {
            self.follow(id, follower, before.as_deref().unwrap_or_default());
        }
        changed
    }

    /// Says whether nothing is left to do.
    fn tidy(&mut self) -> bool {
        self.followers.tidy();
        self.scans.tidy();
        let sources = &self.followers.sources;
        self.watcher.keep_only(&sources.keys().filter_map(Source::folder).collect());
        self.disk.tidy(|source| sources.contains_key(source));
        !std::mem::take(&mut self.was_asked) && self.followers.is_empty()
    }
}
