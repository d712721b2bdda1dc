//! The Node addon. It only carries calls between JavaScript and the core: nothing starts until the first
//! call, and nothing runs on the JavaScript thread or on libuv's pool.

#![expect(clippy::needless_pass_by_value, reason = "napi passes strings by value")]

mod launch;
mod link;
mod request;

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use sessions_wait_core::disk::sqlite::Reader;
use sessions_wait_core::engine::Engine;
use sessions_wait_core::home::Environment;
use sessions_wait_core::{Error, tools};
use tokio::runtime::{Builder, Runtime};

pub use self::launch::launch;
use self::link::{Line, Link, Listener};

/// Shared by all of the process's threads that load this copy of the addon.
static ENGINE: OnceLock<Engine> = OnceLock::new();

fn runtime() -> napi::Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let build = || {
        Builder::new_multi_thread()
            .worker_threads(1)
            .max_blocking_threads(1)
            .thread_name("sessions-wait")
            .enable_time()
            .build()
    };
    RUNTIME.get_or_init(build).as_ref().map_err(|error| napi::Error::from_reason(error.to_string()))
}

/// All the calls of one JavaScript thread. They share one listener, as a thousand would slow its event loop.
#[napi]
pub struct Channel {
    link: Arc<Link>,
    engine: Engine,
}

#[napi]
impl Channel {
    #[napi(constructor, catch_unwind)]
    pub fn new(executable: String, listener: Listener) -> Self {
        let engine = ENGINE.get_or_init(|| Engine::new(move || Box::new(Reader::new(executable.clone().into()))));
        Self { link: Arc::new(Link::new(listener)), engine: engine.clone() }
    }

    #[napi(catch_unwind)]
    pub fn start(&self, id: u32, request: String, environment: Object) -> napi::Result<()> {
        let line = Arc::new(Line { link: self.link.clone(), id });
        let variable = |name: String| environment.get::<String>(&name).ok().flatten().map(|value| (name, value));
        let environment = Environment::new(Object::keys(&environment)?.into_iter().filter_map(variable));
        let work = request::prepare(&request, &environment, self.engine.clone(), &line);
        let runtime = runtime()?;
        self.link.track(id, || {
            let task = runtime.spawn(async move {
                let outcome = AssertUnwindSafe(async { work?.await }).catch_unwind().await;
                line.finish(outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))));
            });
            task.abort_handle()
        });
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self, id: u32) {
        self.link.cancel(id);
    }

    /// Gives the answer to something that a call asked of the host.
    #[napi(catch_unwind)]
    pub fn answer(&self, ticket: u32, json: String) {
        self.link.answer(ticket, json);
    }
}

/// A worker thread that is terminated takes its waits with it.
impl Drop for Channel {
    fn drop(&mut self) {
        self.link.cancel_all();
    }
}

/// The host checks a tool's arguments against its schema, so they are tidied before that too.
#[napi(catch_unwind)]
pub fn tidy_arguments(json: String) -> String {
    request::from_js(&json).map_or_else(|_| json.clone(), |arguments| tools::tidy(arguments).to_string())
}
