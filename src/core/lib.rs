//! Says whether an OpenClaw session has finished, how it ended and what it answered.
//!
//! ```text
//! target ──► stores give facts ──► verdict ──► report
//!                 ▲
//!        engine: reads the disk, and reads again when it changes
//! ```
//!
//! `wait` drives that flow, and `tools` fits it to a model. This crate links no SQLite: see [`disk::sqlite`].

pub mod disk;
pub mod engine;
pub mod error;
pub mod facts;
pub mod home;
pub mod key;
pub mod limits;
pub mod report;
pub mod stores;
pub mod target;
pub mod time;
pub mod tools;
pub mod verdict;
pub mod wait;

pub use error::{Error, Result};
