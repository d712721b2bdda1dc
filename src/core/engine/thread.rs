//! A waiter's side of one of the engine's threads, which starts on first need and ends when idle.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use tokio::sync::oneshot;

use super::followers::Follower;
use super::worker::{self, Input};
use super::{Cadence, Pass, Question, ReadingOf};
use crate::Error;
use crate::disk::Reading;
use crate::disk::database::Program;

pub struct Thread {
    pub program: Arc<Program>,
    pub may_scan: bool,
    /// `None` while the thread is not running.
    pub inbox: Mutex<Option<mpsc::Sender<Input>>>,
}

impl Thread {
    pub async fn read<Q: Question>(self: &Arc<Self>, question: &Q) -> ReadingOf<Q> {
        let (question, (reply, replied)) = (question.clone(), oneshot::channel());
        let ask = Box::new(move |pass: &mut Pass| {
            if !reply.is_closed() {
                let _ = reply.send(pass.answer(&question));
            }
        });
        self.exchange(Input::Ask(ask), replied).await
    }

    /// The first reading that has another answer than `last`, or belongs on the other thread.
    pub async fn follow<Q: Question>(
        self: &Arc<Self>,
        question: &Q,
        last: ReadingOf<Q>,
        cadence: Cadence,
    ) -> ReadingOf<Q> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (question, dependencies, (reply, replied)) =
            (question.clone(), last.dependencies.clone(), oneshot::channel());
        let mut reply = Some(reply);
        let recheck = Box::new(move |pass: &mut Pass| {
            let reading = pass.answer(&question);
            if reading.scans == last.scans && reading.answer == last.answer {
                return Some(reading.dependencies.clone());
            }
            let _ = reply.take()?.send(reading);
            None
        });
        let following = Following { thread: self, id: NEXT_ID.fetch_add(1, Ordering::Relaxed) };
        let reading =
            self.exchange(Input::Follow(following.id, Follower { dependencies, cadence, recheck }), replied).await;
        std::mem::forget(following);
        reading
    }

    async fn exchange<T>(
        self: &Arc<Self>,
        input: Input,
        replied: oneshot::Receiver<Arc<Reading<T>>>,
    ) -> Arc<Reading<T>> {
        if let Err(error) = self.start_and_tell(input) {
            return Reading::failed(Error::Shortage(error.to_string()));
        }
        replied.await.unwrap_or_else(|_| Reading::failed(Error::Internal("its reading thread stopped".into())))
    }

    fn start_and_tell(self: &Arc<Self>, input: Input) -> std::io::Result<()> {
        let mut inbox = self.inbox();
        let sent = match &*inbox {
            Some(sender) => sender.send(input),
            None => Err(mpsc::SendError(input)),
        };
        if let Err(mpsc::SendError(input)) = sent {
            let (sender, receiver) = mpsc::channel();
            let (thread, own_sender) = (self.clone(), sender.clone());
            let _ = sender.send(input);
            let builder = std::thread::Builder::new().name("sessions-wait".into());
            builder.spawn(move || worker::run(&thread, &receiver, own_sender))?;
            *inbox = Some(sender);
        }
        Ok(())
    }

    pub fn tell_if_running(&self, input: Input) {
        let _ = self.inbox().as_ref().map(|sender| sender.send(input));
    }

    pub fn inbox(&self) -> MutexGuard<'_, Option<mpsc::Sender<Input>>> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Removes the follower when its waiter goes away first.
struct Following<'a> {
    thread: &'a Thread,
    id: u64,
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.thread.tell_if_running(Input::Forget(self.id));
    }
}
