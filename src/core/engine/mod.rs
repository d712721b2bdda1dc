//! Answers questions about the disk on threads of its own, and answers again when the answer changes.
//!
//! One thread is for lookups and one for scans, so that a slow search holds up no other wait. Each starts, with its
//! watcher and its reader, on first need and ends when idle. Waiters only exchange messages with them, so a slow
//! disk cannot hold up their deadlines.

mod followers;
mod pace;
mod watcher;
mod worker;

use std::any::{Any, TypeId};
use std::hash::{BuildHasher, Hash};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tokio::sync::oneshot;

use self::followers::{Follower, Recheck};
use self::pace::ScanBudgets;
use crate::disk::database::Program;
use crate::disk::{self, Disk};
use crate::time::Time;
use crate::{Error, Result};

/// How long a follower goes on through an outage, such as a server's restart, before its waiter is told.
const LONGEST_OUTAGE: Duration = Duration::from_mins(1);

pub trait Question: Clone + Eq + Hash + Send + 'static {
    type Answer: PartialEq + Send + Sync;
    fn ask(&self, disk: &mut Disk) -> Result<Self::Answer>;
}

pub type Reading<Q> = disk::Reading<<Q as Question>::Answer>;

#[derive(Clone)]
pub struct Engine {
    lookups: Arc<Thread>,
    scans: Arc<Thread>,
}

struct Thread {
    program: Arc<Program>,
    may_scan: bool,
    /// `None` while the thread is not running.
    inbox: Mutex<Option<mpsc::Sender<Message>>>,
    next_id: AtomicU64,
}

enum Message {
    Ask(Box<dyn FnOnce(&mut Pass) + Send>),
    Follow(u64, Follower),
    Forget(u64),
    Changed(PathBuf),
    /// File events were lost.
    Rescan,
    Nudge,
}

impl Engine {
    /// `executable` is the program whose `reader` command reads databases.
    pub fn new(executable: PathBuf) -> Self {
        Self::with(Program::new(executable))
    }

    pub fn with(program: Program) -> Self {
        let program = Arc::new(program);
        let thread = |may_scan| {
            Arc::new(Thread { program: program.clone(), may_scan, inbox: Mutex::default(), next_id: AtomicU64::new(0) })
        };
        Self { lookups: thread(false), scans: thread(true) }
    }

    pub async fn read<Q: Question>(&self, question: &Q) -> Arc<Reading<Q>> {
        let reading = self.lookups.read(question).await;
        if reading.scans { self.scans.read(question).await } else { reading }
    }

    /// The first answer that differs from `previous`. Everything it depends on is looked at every `poll`,
    /// whether or not events arrive.
    pub async fn next<Q: Question>(&self, question: &Q, previous: &Arc<Reading<Q>>, poll: Duration) -> Arc<Reading<Q>> {
        let mut reading = previous.clone();
        loop {
            let thread = if reading.scans { &self.scans } else { &self.lookups };
            reading = thread.follow(question, reading, poll).await;
            if reading.scans && !thread.may_scan {
                reading = self.scans.read(question).await;
            }
            if reading.answer != previous.answer || reading.dependencies.is_empty() {
                return reading;
            }
        }
    }

    /// Says that the host has just done something, so every database is looked at now and again shortly after.
    /// It never waits for a reading, and starts nothing if nobody is waiting.
    pub fn nudge(&self) {
        self.lookups.tell_if_running(Message::Nudge);
    }
}

impl Thread {
    async fn read<Q: Question>(self: &Arc<Self>, question: &Q) -> Arc<Reading<Q>> {
        let (reply, replied) = oneshot::channel();
        let question = question.clone();
        let ask = Box::new(move |pass: &mut Pass| {
            if !reply.is_closed() {
                let _ = reply.send(pass.answer(&question));
            }
        });
        self.ask::<Q>(Message::Ask(ask), replied).await
    }

    /// The first reading that has another answer, or belongs on the other thread.
    async fn follow<Q: Question>(
        self: &Arc<Self>,
        question: &Q,
        previous: Arc<Reading<Q>>,
        poll: Duration,
    ) -> Arc<Reading<Q>> {
        let (reply, replied) = oneshot::channel();
        let (hash, question, dependencies) = (hash_of(question), question.clone(), previous.dependencies.clone());
        let (mut reply, mut outage_began) = (Some(reply), None);
        let recheck = Box::new(move |pass: &mut Pass| {
            let reading = pass.answer(&question);
            if !reading.answer.as_ref().is_err_and(Error::is_outage) {
                outage_began = None;
            } else if outage_began.get_or_insert_with(Instant::now).elapsed() < LONGEST_OUTAGE {
                return Recheck::Outage;
            }
            if reading.scans == previous.scans && reading.answer == previous.answer {
                return Recheck::Same(reading.dependencies.clone());
            }
            let _ = reply.take().map(|reply| reply.send(reading));
            Recheck::Changed
        });
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let following = Following { thread: self, id };
        let reading =
            self.ask::<Q>(Message::Follow(id, Follower { question: hash, dependencies, poll, recheck }), replied).await;
        std::mem::forget(following);
        reading
    }

    async fn ask<Q: Question>(
        self: &Arc<Self>,
        message: Message,
        replied: oneshot::Receiver<Arc<Reading<Q>>>,
    ) -> Arc<Reading<Q>> {
        let failed = |error| {
            Arc::new(disk::Reading { answer: Err(error), began_at: Time::now(), dependencies: [].into(), scans: false })
        };
        match self.send(message) {
            Ok(()) => replied.await.unwrap_or_else(|_| failed(Error::Internal("its reading thread stopped".into()))),
            Err(error) => failed(Error::Shortage(error.to_string())),
        }
    }

    /// Fails if the thread cannot start.
    fn send(self: &Arc<Self>, mut message: Message) -> std::io::Result<()> {
        let mut inbox = self.inbox();
        if let Some(sender) = &*inbox {
            match sender.send(message) {
                Ok(()) => return Ok(()),
                Err(unsent) => message = unsent.0,
            }
        }
        let (sender, receiver) = mpsc::channel();
        let (thread, own_sender) = (self.clone(), sender.clone());
        let _ = sender.send(message);
        let builder = std::thread::Builder::new().name("sessions-wait".into());
        builder.spawn(move || worker::run(&thread, &receiver, own_sender))?;
        *inbox = Some(sender);
        Ok(())
    }

    fn tell_if_running(&self, message: Message) {
        let _ = self.inbox().as_ref().map(|sender| sender.send(message));
    }

    fn inbox(&self) -> MutexGuard<'_, Option<mpsc::Sender<Message>>> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ends the following when its waiter goes away first.
struct Following<'a> {
    thread: &'a Thread,
    id: u64,
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.thread.tell_if_running(Message::Forget(self.id));
    }
}

/// One round of reading, in which each distinct question is asked once.
struct Pass<'a> {
    disk: &'a mut Disk,
    scans: &'a mut ScanBudgets,
    answers: HashMap<TypeId, Box<dyn Any>>,
}

impl<'a> Pass<'a> {
    fn new(disk: &'a mut Disk, scans: &'a mut ScanBudgets) -> Self {
        Self { disk, scans, answers: HashMap::default() }
    }

    fn answer<Q: Question>(&mut self, question: &Q) -> Arc<Reading<Q>> {
        type Answers<Q> = HashMap<Q, Arc<Reading<Q>>>;
        let answers = self.answers.entry(TypeId::of::<Q>()).or_insert_with(|| Box::new(Answers::<Q>::default()));
        let answers: &mut Answers<Q> = answers.downcast_mut().expect("answers are filed by their type");
        let ask = |disk: &mut Disk| {
            let asked = catch_unwind(AssertUnwindSafe(|| question.ask(disk)));
            asked.unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
        };
        let read = || {
            let (began, reading) = (Instant::now(), self.disk.read(ask));
            if reading.scans {
                self.scans.charge(hash_of(question), began.elapsed());
            }
            Arc::new(reading)
        };
        answers.entry(question.clone()).or_insert_with(read).clone()
    }
}

fn hash_of<Q: Question>(question: &Q) -> u64 {
    foldhash::fast::FixedState::default().hash_one((TypeId::of::<Q>(), question))
}
