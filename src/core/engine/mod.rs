//! Answers questions about the disk on one thread of its own, and answers again when the answer changes.
//!
//! The thread, its watcher and its SQLite reader start with the first question and end when idle. Waiters
//! only exchange messages with it, so a slow disk cannot hold up their deadlines.

mod ledger;
mod pace;
mod watcher;
mod worker;

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::oneshot;

use crate::disk::sqlite::Sqlite;
use crate::disk::{Disk, Trail};
use crate::{Error, Result};

pub trait Question: Clone + Eq + Hash + Send + 'static {
    type Answer: PartialEq + Send + Sync;
    fn ask(&self, disk: &mut Disk) -> Result<Self::Answer>;
}

pub struct Reading<Q: Question> {
    pub answer: Result<Q::Answer>,
    trail: Arc<Trail>,
}

#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    connect: Box<dyn Fn() -> Box<dyn Sqlite> + Send + Sync>,
    /// `None` while there is no thread.
    inbox: Mutex<Option<mpsc::Sender<Message>>>,
    next_id: AtomicU64,
}

/// Asks again, and gives the new trail if the answer is the same.
type Recheck = Box<dyn FnMut(&mut Pass) -> Option<Arc<Trail>> + Send>;

enum Message {
    Ask(Box<dyn FnOnce(&mut Pass) + Send>),
    Follow {
        id: u64,
        trail: Arc<Trail>,
        poll: Duration,
        recheck: Recheck,
    },
    Forget(u64),
    Changed(PathBuf),
    /// Events were lost.
    Rescan,
}

impl Engine {
    pub fn new(connect: impl Fn() -> Box<dyn Sqlite> + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { connect: Box::new(connect), inbox: Mutex::new(None), next_id: AtomicU64::new(0) }))
    }

    pub async fn read<Q: Question>(&self, question: &Q) -> Arc<Reading<Q>> {
        let (reply, replied) = oneshot::channel();
        let question = question.clone();
        self.send(Message::Ask(Box::new(move |pass| {
            if !reply.is_closed() {
                let _ = reply.send(pass.answer(&question));
            }
        })));
        replied.await.unwrap_or_else(|_| Reading::unanswered())
    }

    /// The first answer that differs from `previous`. Everything it depends on is looked at every `poll`,
    /// whether or not events arrive.
    pub async fn next<Q: Question>(&self, question: &Q, previous: &Arc<Reading<Q>>, poll: Duration) -> Arc<Reading<Q>> {
        let (reply, replied) = oneshot::channel();
        let (question, trail, previous, mut reply) =
            (question.clone(), previous.trail.clone(), previous.clone(), Some(reply));
        let recheck = Box::new(move |pass: &mut Pass| {
            let reading = pass.answer(&question);
            if reading.answer == previous.answer {
                return Some(reading.trail.clone());
            }
            let _ = reply.take()?.send(reading);
            None
        });
        let following = Following { engine: self, id: self.0.next_id.fetch_add(1, Ordering::Relaxed) };
        self.send(Message::Follow { id: following.id, trail, poll, recheck });
        let reading = replied.await.unwrap_or_else(|_| Reading::unanswered());
        std::mem::forget(following);
        reading
    }

    /// Says that the host has just done something, so every database is looked at now and again shortly after.
    /// It never blocks, and starts nothing if nobody is waiting.
    pub fn nudge(&self) {
        if let Some(sender) = &*self.0.inbox.lock().unwrap_or_else(PoisonError::into_inner) {
            let _ = sender.send(Message::Rescan);
        }
    }

    fn send(&self, mut message: Message) {
        let mut inbox = self.0.inbox.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(sender) = &*inbox {
            match sender.send(message) {
                Ok(()) => return,
                Err(unsent) => message = unsent.0,
            }
        }
        let (sender, receiver) = mpsc::channel();
        let (shared, own_sender) = (self.0.clone(), sender.clone());
        let _ = sender.send(message);
        let thread = std::thread::Builder::new().name("sessions-wait".into());
        // If it cannot start, the message is dropped, which its waiter notices.
        *inbox = thread.spawn(move || worker::run(&shared, &receiver, own_sender)).is_ok().then_some(sender);
    }
}

/// Ends the following when its waiter goes away first.
struct Following<'a> {
    engine: &'a Engine,
    id: u64,
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.engine.send(Message::Forget(self.id));
    }
}

impl<Q: Question> Reading<Q> {
    fn unanswered() -> Arc<Self> {
        Arc::new(Self {
            answer: Err(Error::Internal("the thread that reads the state stopped".into())),
            trail: Arc::default(),
        })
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

    fn answer<Q: Question>(&mut self, question: &Q) -> Arc<Reading<Q>> {
        type Answers<Q> = HashMap<Q, Arc<Reading<Q>>>;
        let answers = self.answers.entry(TypeId::of::<Q>()).or_insert_with(|| Box::new(Answers::<Q>::default()));
        let answers: &mut Answers<Q> = answers.downcast_mut().expect("answers are filed by their type");
        let read = || {
            let (answer, trail) = self.disk.traced(|disk| {
                let asked = catch_unwind(AssertUnwindSafe(|| question.ask(disk)));
                asked.unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
            });
            Arc::new(Reading { answer, trail: Arc::new(trail) })
        };
        answers.entry(question.clone()).or_insert_with(read).clone()
    }
}
