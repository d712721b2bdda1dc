//! Says whether an OpenClaw session has finished, how it ended and what it answered.
//!
//! ```text
//! stores ──► facts ──► runs ──► one run ──► verdict ──► report
//! ```
//!
//! `look` decides what to read, and `engine` reads it again when it changes. `wait` drives all that for a call,
//! and `tools` fits a call to a model. This crate links no SQLite: see [`disk::database`].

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
