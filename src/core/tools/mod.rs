//! `sessions_wait` and `sessions_check`, as the plugin and the MCP server both offer them.
//!
//! ```text
//! tidy ──► arguments ──► a wait ──► draft ──► advice ──► redact ──► fit
//! ```
//!
//! `plugin` and `mcp` each take a call through those steps. `harness` says how long and how large it may be, and
//! `bookmark` takes a later page of a long answer straight to `fit`.

mod advice;
mod arguments;
mod bookmark;
mod call_site;
mod config;
mod definitions;
mod details;
mod draft;
mod fit;
pub mod harness;
pub mod mcp;
mod notation;
pub mod orphans;
mod plugin;
pub mod progress;
mod queue_advice;
mod redact;
mod room;
mod schema;
mod tidy;
mod time_limit;

pub use self::arguments::parameters;
pub use self::call_site::{CallSite, Host};
pub use self::config::config_schema;
pub use self::definitions::{definitions, mode_of};
pub use self::plugin::call_in;
pub use self::tidy::tidy;
