//! Says whether an OpenClaw session has finished, how it ended and what it answered.
//!
//! ```text
//! stores ──► facts ──► runs ──► one run ──► verdict ──► report
//! ```
//!
//! `targets` says which sessions a caller may mean, and `home` where their stores are.
//! `look` decides what to read, and `engine` reads it again when it changes. `wait` drives all that for a call,
//! and `tools` fits a call to a model. This crate links no SQLite: see [`disk::database`].
//!
//! These words are used throughout:
//!
//! - The *host* is OpenClaw, and a *harness* is what runs a session's model: OpenClaw's own runner, Codex or Claude.
//! - A *turn* goes from one prompt to the model's last reply. A *run* is a whole job, which may take several turns.
//! - A session *yields* when it ends its turn with `sessions_yield`, to be woken later.
//! - An *announce* is the turn in which the host tells a parent of its child's end. A *quiet* child gets none.
//! - The host records a session in its *entry*, a child's run in the *registry*, and background work in the *ledger*.
//! - A *receipt* is what a tool's result, in one session's transcript, says of another session.

pub mod disk;
pub mod engine;
pub mod error;
pub mod facts;
pub mod home;
pub mod key;
pub mod library;
pub mod limits;
pub mod look;
pub mod parse;
pub mod report;
pub mod runs;
pub mod stores;
pub mod targets;
pub mod time;
pub mod tools;
pub mod verdict;
pub mod wait;

pub use error::{Error, Result};
