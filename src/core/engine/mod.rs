//! Answers questions about the disk on threads of its own, and answers again when the answer changes.
//!
//! One thread is for lookups and one for scans, so that a slow search holds up no other wait. Waiters only exchange
//! messages with them, so a slow disk cannot hold up their deadlines.

mod followers;
mod pace;
mod thread;
mod watcher;
mod worker;

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tokio::time::sleep_until;

pub use self::pace::Cadence;
use self::thread::Thread;
use self::worker::Input;
use crate::disk::database::Program;
use crate::disk::{Disk, Reading};
use crate::{Error, Result};

/// How long a follower goes on through an outage, such as a server's restart, before its waiter is told.
const LONGEST_OUTAGE: Duration = Duration::from_mins(1);
const RETRY_IN_OUTAGE: Duration = Duration::from_millis(250);

pub trait Question: Clone + Eq + Hash + Send + 'static {
    type Answer: PartialEq + Send + Sync;
    fn ask(&self, disk: &mut Disk) -> Result<Self::Answer>;
}

pub type ReadingOf<Q> = Arc<Reading<<Q as Question>::Answer>>;

#[derive(Clone)]
pub struct Engine {
    lookups: Arc<Thread>,
    scans: Arc<Thread>,
}

impl Engine {
    pub fn new(program: Program) -> Self {
        let program = Arc::new(program);
        let thread = |may_scan| Arc::new(Thread { program: program.clone(), may_scan, inbox: Mutex::default() });
        Self { lookups: thread(false), scans: thread(true) }
    }

    pub async fn read<Q: Question>(&self, question: &Q) -> ReadingOf<Q> {
        let reading = self.lookups.read(question).await;
        if reading.scans { self.scans.read(question).await } else { reading }
    }

    /// The first answer that differs from `previous`.
    pub async fn next<Q: Question>(&self, question: &Q, previous: &ReadingOf<Q>, cadence: Cadence) -> ReadingOf<Q> {
        let mut reading = previous.clone();
        loop {
            let thread = if reading.scans { &self.scans } else { &self.lookups };
            reading = thread.follow(question, reading, cadence).await;
            if reading.scans && !thread.may_scan {
                reading = self.scans.read(question).await;
            }
            let give_up_at = Instant::now() + LONGEST_OUTAGE;
            while reading.answer.as_ref().is_err_and(Error::is_outage) && Instant::now() < give_up_at {
                sleep_until(pace::next_tick(Instant::now(), RETRY_IN_OUTAGE).into()).await;
                reading = self.read(question).await;
            }
            if reading.answer != previous.answer || reading.dependencies.is_empty() {
                return reading;
            }
        }
    }

    /// Says that the host has just done something, so every database is looked at now and again shortly after.
    /// It never waits for a reading, and starts nothing if nobody is waiting.
    pub fn nudge(&self) {
        self.lookups.tell_if_running(Input::Nudge);
    }
}

/// One round of reading, in which each distinct question is asked once.
struct Pass<'a> {
    disk: &'a mut Disk,
    answers: HashMap<TypeId, Box<dyn Any>>,
}

impl<'a> Pass<'a> {
    fn new(disk: &'a mut Disk) -> Self {
        Self { disk, answers: HashMap::default() }
    }

    fn answer<Q: Question>(&mut self, question: &Q) -> ReadingOf<Q> {
        type Answers<Q> = HashMap<Q, ReadingOf<Q>>;
        let answers = self.answers.entry(TypeId::of::<Q>()).or_insert_with(|| Box::new(Answers::<Q>::default()));
        let answers: &mut Answers<Q> = answers.downcast_mut().expect("answers are filed by their type");
        let ask = |disk: &mut Disk| {
            let asked = catch_unwind(AssertUnwindSafe(|| question.ask(disk)));
            asked.unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
        };
        answers.entry(question.clone()).or_insert_with(|| Arc::new(self.disk.read(ask))).clone()
    }
}
