//! Turns each of OpenClaw's formats into facts. Stores know formats and make no decisions.

pub mod acpx;
pub mod agent_logs;
pub mod approvals;
pub mod audit;
mod catalog;
pub mod gateway;
mod loose;
pub mod registry;
pub mod sessions;
mod sql;
pub mod tasks;
mod tokens;
pub mod transcript;

use crate::key::{RunId, SessionKey};
use crate::time::Time;

/// What a store can be asked for. It may find too much: a target decides what matches.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Search {
    Key(SessionKey),
    /// The keys that start with this text.
    Prefix(String),
    /// A run by its id, where an index has that.
    Run(RunId),
    /// With a time, only those that are open or have been active since.
    ChildrenOf(SessionKey, Option<Time>),
    /// The sessions that have lately been active, since this time.
    Recent(Time),
    /// A session that was deleted and left only its archive.
    Archived(SessionKey),
    /// A run that only its prompt or its session's entry names. This takes a scan.
    Prompted(RunId),
    /// This takes a scan.
    All,
}
