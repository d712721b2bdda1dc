//! One call's line to JavaScript: its progress, its end, and what it needs to ask.

use futures_util::future::BoxFuture;
use napi::Status;
use napi::bindgen_prelude::{FnArgs, Promise};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sessions_wait_core::wait::{Relation, Visibility};
use sessions_wait_core::{Error, Result, tools};

use crate::request::{from_js, to_js};

/// The name of a handler in `js/calls.js`, and its argument as JSON.
type HandlerCall = FnArgs<(String, String)>;
/// It never throws or rejects, and it keeps the event loop alive until it is dropped.
pub type Listener = ThreadsafeFunction<HandlerCall, Promise<String>, HandlerCall, Status, false>;

/// Messages arrive in the order in which they were sent.
pub struct Link(pub Listener);

impl Link {
    pub fn tell(&self, handler: &str, json: String) {
        self.0.call((handler.into(), json).into(), ThreadsafeFunctionCallMode::NonBlocking);
    }

    /// Waits for the handler's promise, so a stream of these goes no faster than its consumer.
    pub async fn ask<T: DeserializeOwned>(&self, handler: &str, question: &impl Serialize) -> Result<T> {
        let message = (handler.into(), to_js(question)?).into();
        let answer = async { self.0.call_async_catch(message).await?.await }.await;
        let answer = answer.ok().and_then(|json| from_js(&json).ok());
        answer.ok_or_else(|| Error::Internal(format!("the host's {handler} step failed")))
    }
}

impl Visibility for Link {
    fn allows(&self, sessions: Vec<Relation>) -> BoxFuture<'_, Result<Option<Vec<bool>>>> {
        Box::pin(async move { self.ask("allows", &sessions).await })
    }
}

impl tools::Host for Link {
    fn redact<'a>(&'a self, texts: Vec<&'a str>) -> BoxFuture<'a, Result<Vec<Option<String>>>> {
        Box::pin(async move { self.ask("redact", &texts).await })
    }

    fn siblings(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.ask("siblings", &()))
    }
}
