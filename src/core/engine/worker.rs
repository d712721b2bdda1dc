//! The engine's thread: takes in questions and events, looks at what is due, and sleeps.

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::ledger::{Follower, Ledger};
use super::watcher::Watcher;
use super::{Message, Pass, Shared};
use crate::disk::file::SIDE_FILES;
use crate::disk::{Disk, Kind, Source, Trail};

/// What has not been needed for one or two of these is let go, and in the end so is the thread.
const TIDY_EVERY: Duration = Duration::from_millis(2500);
/// Keeps a flood of messages from putting off the looks.
const MESSAGES_PER_ROUND: usize = 4096;

struct Worker {
    disk: Disk,
    watcher: Watcher,
    ledger: Ledger,
    next_poll: Option<Instant>,
    /// Busy databases whose folders are muted, and until when.
    resting: HashMap<Source, Instant>,
    was_asked: bool,
}

pub fn run(shared: &Shared, inbox: &Receiver<Message>, own_sender: Sender<Message>) {
    let (disk, watcher) = (Disk::new((shared.connect)()), Watcher::new(own_sender));
    let (ledger, resting) = (Ledger::default(), HashMap::default());
    let mut worker = Worker { disk, watcher, ledger, resting, next_poll: None, was_asked: false };
    let mut next_tidy = Instant::now() + TIDY_EVERY;
    loop {
        let timers = worker.resting.values().copied().chain(worker.ledger.next_due()).chain(worker.next_poll);
        let wake_at = timers.fold(next_tidy, Instant::min);
        let first = inbox.recv_timeout(wake_at.saturating_duration_since(Instant::now())).ok();
        worker.round(first.into_iter().chain(inbox.try_iter()).take(MESSAGES_PER_ROUND).collect());
        if Instant::now() < next_tidy {
            continue;
        }
        next_tidy = Instant::now() + TIDY_EVERY;
        if worker.tidy() {
            // With the lock held nobody can send, so no question is lost.
            let mut sender = shared.inbox.lock().unwrap_or_else(PoisonError::into_inner);
            let late: Vec<_> = inbox
                .try_iter()
                .filter(|message| matches!(message, Message::Ask(_) | Message::Follow { .. } | Message::Forget(_)))
                .collect();
            if late.is_empty() {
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
                Message::Follow { id, trail, poll, recheck } => {
                    self.follow(id, Follower { trail, poll, recheck }, &Trail::default())
                }
                Message::Forget(id) => drop(self.ledger.remove(id)),
                Message::Changed(path) => changed.extend(self.watcher.names_of(&path)),
                Message::Rescan => self.next_poll = Some(Instant::now()),
            }
        }
        for (database, _) in self.resting.extract_if(|_, until| *until <= Instant::now()) {
            changed.extend([database.folder().into(), database.path.to_path_buf()]);
        }
        for path in changed {
            self.take_event(&path);
        }
        if self.next_poll.is_some_and(|poll| poll <= Instant::now()) {
            self.next_poll =
                self.ledger.followers.values().map(|follower| follower.poll).min().map(|poll| Instant::now() + poll);
            self.watcher.recover_all();
            self.doubt(Path::new(""));
        }
        self.disk.begin_pass();
        self.look_at_due_sources();
        self.disk.trust_events(false);
        self.was_asked |= !asks.is_empty();
        let mut pass = Pass::new(&mut self.disk);
        for ask in asks {
            ask(&mut pass);
            pass.disk.shed_rows();
        }
    }

    /// What happened between the reading and now went unheeded, except to the sources of `heeded`.
    fn follow(&mut self, id: u64, follower: Follower, heeded: &Trail) {
        let (now, trail) = (Instant::now(), follower.trail.clone());
        self.next_poll = self.next_poll.into_iter().chain([now + follower.poll]).min();
        self.ledger.insert(id, follower, now);
        for (source, _) in &trail.0 {
            if source.wants_events && self.watcher.covers(source.folder()).is_none() {
                self.watcher.cover(source.folder());
                self.doubt(source.folder());
            }
            let is_watched = self.watcher.covers(source.folder()) == Some(true);
            self.ledger.schedule(source, |entry| {
                entry.pace.set_watched(source, is_watched);
                heeded.0.iter().all(|(known, _)| known != source).then(|| entry.pace.after_event(now))
            });
        }
    }

    fn take_event(&mut self, path: &Path) {
        self.disk.note_event(path);
        let database = path.to_str().and_then(|path| SIDE_FILES.iter().find_map(|suffix| path.strip_suffix(suffix)));
        let (folder, database) = (path.parent().unwrap_or(path), database.map_or(path, Path::new));
        for (kind, path) in
            [(Kind::File, path), (Kind::Folder, folder), (Kind::Database, database), (Kind::Scan, database)]
        {
            let source = Source { kind, path: path.into(), wants_events: true };
            self.ledger.schedule(&source, |entry| Some(entry.pace.after_event(Instant::now())));
        }
        if self.watcher.recover_below(path) {
            self.doubt(path);
        }
    }

    /// Looks at everything at or below `folder` without relying on its events.
    fn doubt(&mut self, folder: &Path) {
        let now = Instant::now();
        let below = |source: &&Source| source.wants_events && source.folder().starts_with(folder);
        for source in self.ledger.sources().filter(below).cloned().collect::<Vec<_>>() {
            let is_watched = self.watcher.covers(source.folder()) == Some(true);
            self.ledger.schedule(&source, |entry| {
                entry.pace.set_watched(&source, is_watched);
                entry.is_in_doubt = true;
                Some(now)
            });
        }
    }

    fn look_at_due_sources(&mut self) {
        let mut outdated: HashMap<u64, Follower> = HashMap::default();
        let mut looks = Vec::new();
        for source in self.ledger.take_due(Instant::now()) {
            let (began, Some(entry)) = (Instant::now(), self.ledger.entry(&source)) else { continue };
            self.disk.trust_events(!std::mem::take(&mut entry.is_in_doubt));
            let ids = self.ledger.outdated(&source, &mut self.disk);
            looks.push((source, began.elapsed(), ids));
        }
        for id in looks.iter().flat_map(|(.., ids)| ids) {
            outdated.extend(self.ledger.remove(*id).map(|follower| (*id, follower)));
        }
        let began = Instant::now();
        let changed = self.ask_again(outdated);
        let cost_of_asking = began.elapsed();
        for (source, cost, ids) in looks {
            let (cost, changed) = if ids.is_empty() { (cost, 0) } else { (cost + cost_of_asking, changed) };
            self.ledger.charge(&source, cost, changed);
            let database = self.ledger.entry(&source).filter(|_| source.kind == Kind::Database);
            if let Some(until) = database.and_then(|entry| entry.pace.rests_until(Instant::now())) {
                self.watcher.mute(source.folder());
                self.resting.insert(source, until);
            }
        }
    }

    /// Says how many answers had changed.
    fn ask_again(&mut self, followers: HashMap<u64, Follower>) -> usize {
        self.disk.trust_events(true);
        self.disk.fetch_ahead(
            followers.values().flat_map(|follower| &follower.trail.0).map(|(source, seen)| (source, seen)),
        );
        let (count, mut pass) = (followers.len(), Pass::new(&mut self.disk));
        let recheck = |(id, mut follower): (u64, Follower)| Some(((follower.recheck)(&mut pass)?, id, follower));
        let unchanged: Vec<_> = followers.into_iter().filter_map(recheck).collect();
        let changed = count - unchanged.len();
        for (trail, id, mut follower) in unchanged {
            let heeded = std::mem::replace(&mut follower.trail, trail);
            self.follow(id, follower, &heeded);
        }
        changed
    }

    /// Says whether nothing is left to do.
    fn tidy(&mut self) -> bool {
        self.ledger.tidy();
        self.watcher
            .keep_only(&self.ledger.sources().filter(|source| source.wants_events).map(Source::folder).collect());
        let ledger = &self.ledger;
        self.disk.tidy(|kind, path| {
            [true, false]
                .into_iter()
                .any(|wants_events| ledger.is_followed(&Source { kind, path: Arc::clone(path), wants_events }))
        });
        !std::mem::take(&mut self.was_asked) && self.ledger.followers.is_empty()
    }
}
