//! The Node addon. It only carries calls between JavaScript and the core: nothing starts until the first
//! call, and nothing runs on the JavaScript thread or on libuv's pool.

#![expect(clippy::needless_pass_by_value, reason = "napi passes strings by value")]

mod call;
mod launch;
mod library;
mod link;
mod request;
mod tool;

use napi_derive::napi;
use sessions_wait_core::tools;

pub use self::call::{RunningCall, nudge};
pub use self::launch::launch;

/// A tool's schema for the harness that `describeHarness` in `js/host.js` describes.
#[napi(catch_unwind)]
pub fn parameters_for(tool: String, harness: String) -> napi::Result<String> {
    let parameters = || {
        let harness: tools::harness::Harness = request::from_js(&harness)?;
        request::to_js(&tools::parameters(tools::mode_of(&tool)?, harness.reads_timeout()))
    };
    parameters().map_err(|error| napi::Error::from_reason(error.to_string()))
}

/// The host checks a tool's arguments against its schema, so they are tidied before that too.
#[napi(catch_unwind)]
pub fn tidy_arguments(json: String, needs_timeout: bool) -> String {
    request::from_js(&json).map_or_else(|_| json.clone(), |arguments| tools::tidy(arguments, needs_timeout).to_string())
}
