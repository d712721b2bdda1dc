//! Runs a call on the addon's own thread, and tells JavaScript how it ended.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use futures_util::FutureExt;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use serde_json::json;
use sessions_wait_core::Error;
use sessions_wait_core::disk::database::Program;
use sessions_wait_core::engine::Engine;
use sessions_wait_core::home::Environment;
use tokio::runtime::{Builder, Handle};
use tokio::task::AbortHandle;

use crate::link::{Link, Listener};
use crate::request;

/// Shared by all of the process's threads that load this copy of the addon.
static ENGINE: OnceLock<Engine> = OnceLock::new();

/// Only a runtime whose thread has started is kept, so the next call can outlive a shortage of threads.
fn runtime() -> std::io::Result<Handle> {
    static RUNTIME: Mutex<Option<Handle>> = Mutex::new(None);
    let mut kept = RUNTIME.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(handle) = &*kept {
        return Ok(handle.clone());
    }
    let runtime = Builder::new_current_thread().max_blocking_threads(1).enable_time().build()?;
    let handle = runtime.handle().clone();
    let thread = std::thread::Builder::new().name("sessions-wait".into());
    thread.spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(kept.insert(handle).clone())
}

/// A call in progress. Its listener gets `reply` or `error` last.
#[napi(js_name = "Call")]
pub struct RunningCall(AbortHandle);

#[napi]
impl RunningCall {
    /// Throws `EAGAIN` if there is no thread to run it on.
    #[napi(constructor, catch_unwind)]
    pub fn new(
        executable: String,
        request: String,
        environment: Object,
        listener: Listener,
    ) -> napi::Result<Self, &'static str> {
        let runtime = runtime().map_err(|error| napi::Error::new("EAGAIN", error))?;
        let engine = ENGINE.get_or_init(|| Engine::new(Program::new(executable.into())));
        let link = Arc::new(Link(listener));
        let variable = |name: String| environment.get::<String>(&name).ok().flatten().map(|value| (name, value));
        let environment = Environment::new(Object::keys(&environment).into_iter().flatten().filter_map(variable));
        let work = request::prepare(&request, &environment, engine.clone(), &link);
        let task = runtime.spawn(async move {
            let outcome = AssertUnwindSafe(async { work?.await }).catch_unwind().await;
            match outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))) {
                Ok(json) => link.tell("reply", json),
                Err(error) => {
                    link.tell("error", json!({ "code": error.code(), "message": error.to_string() }).to_string())
                }
            }
        });
        Ok(Self(task.abort_handle()))
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.0.abort();
    }
}

/// A worker thread that is terminated takes its waits with it.
impl Drop for RunningCall {
    fn drop(&mut self) {
        self.cancel();
    }
}

/// Makes the waits look again now, as the host has just ended a run.
#[napi(catch_unwind)]
pub fn nudge() {
    ENGINE.get().inspect(|engine| engine.nudge());
}
