//! Messages to JavaScript: a call's progress, its end, and what it needs to ask the host.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;
use napi::Status;
use napi::bindgen_prelude::FnArgs;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use serde::de::DeserializeOwned;
use serde_json::json;
use sessions_wait_core::wait::{Host, Relation};
use sessions_wait_core::{Error, Result};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use crate::request::{from_js, to_js};

/// The call's id, the kind of message, its JSON, and the ticket to answer with.
type Message = FnArgs<(u32, &'static str, String, u32)>;
/// Weak: JavaScript keeps its own event loop alive while it has calls.
pub type Listener = ThreadsafeFunction<Message, (), Message, Status, false, true>;

pub struct Link {
    listener: Listener,
    tasks: Mutex<HashMap<u32, AbortHandle>>,
    questions: Mutex<HashMap<u32, oneshot::Sender<String>>>,
    next_ticket: AtomicU32,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    pub fn new(listener: Listener) -> Self {
        Self { listener, tasks: Mutex::default(), questions: Mutex::default(), next_ticket: AtomicU32::new(0) }
    }

    /// The lock is held while the task starts, so that it cannot finish before it is tracked.
    pub fn track(&self, id: u32, start: impl FnOnce() -> AbortHandle) {
        let mut tasks = lock(&self.tasks);
        tasks.insert(id, start());
    }

    pub fn cancel(&self, id: u32) {
        lock(&self.tasks).remove(&id).inspect(AbortHandle::abort);
    }

    pub fn cancel_all(&self) {
        lock(&self.tasks).drain().for_each(|(_, task)| task.abort());
    }

    pub fn answer(&self, ticket: u32, json: String) {
        if let Some(asker) = lock(&self.questions).remove(&ticket) {
            let _ = asker.send(json);
        }
    }
}

/// One call's use of the link.
pub struct Line {
    pub link: Arc<Link>,
    pub id: u32,
}

impl Line {
    pub fn send(&self, kind: &'static str, json: String, ticket: u32) {
        self.link.listener.call((self.id, kind, json, ticket).into(), ThreadsafeFunctionCallMode::NonBlocking);
    }

    pub fn finish(&self, outcome: Result<String>) {
        match outcome {
            Ok(json) => self.send("reply", json, 0),
            Err(error) => {
                self.send("error", json!({ "code": error.code(), "message": error.to_string() }).to_string(), 0)
            }
        }
        lock(&self.link.tasks).remove(&self.id);
    }

    async fn ask<T: DeserializeOwned>(&self, kind: &'static str, json: String) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let ticket = self.link.next_ticket.fetch_add(1, Ordering::Relaxed);
        lock(&self.link.questions).insert(ticket, answer);
        self.send(kind, json, ticket);
        let answer = answered.await.ok().and_then(|json| from_js(&json).ok());
        answer.ok_or_else(|| Error::Internal(format!("the host's {kind} step failed")))
    }
}

impl Host for Line {
    fn allows(&self, sessions: Vec<Relation>) -> BoxFuture<'_, Result<Option<Vec<bool>>>> {
        Box::pin(async move { self.ask("allows", to_js(&sessions)?).await })
    }

    fn redact(&self, texts: Vec<String>) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async move { self.ask("redact", to_js(&texts)?).await })
    }
}
