//! What a reading depended on.

use std::path::Path;
use std::sync::Arc;

use super::Process;
use super::database::protocol::Version;
use super::database::{Address, Anchor, Query};
use super::file::Stamp;

/// Readings that saw the same thing share one copy of it.
pub type Dependencies = Arc<[Arc<Dependency>]>;

/// One thing that a reading saw in a source.
#[derive(PartialEq, Eq, Hash)]
pub struct Dependency {
    pub source: Source,
    pub(super) seen: Seen,
}

/// Something that can change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub kind: Kind,
    pub path: Arc<Path>,
    /// Otherwise it is looked at on a slow timer.
    pub is_urgent: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    File,
    Folder,
    Sqlite,
    Postgres(Arc<Anchor>),
    Process(u32),
}

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Seen {
    File(Option<Box<Stamp>>),
    /// The digest of the names that have this prefix.
    Names(Box<str>, u64),
    /// `None` if there was no database.
    Schema(Option<u64>),
    /// The digest of the query's rows.
    Rows(Query, u64),
    /// Never checked, since another query shows its changes. It is noted so that it can be prefetched.
    Unchecked(Query),
    /// A scan costs as much to check as to repeat, so any change to its database counts.
    Scan(Version),
    Process(Process),
}

impl Source {
    /// The folder whose events tell of a change, if one is to be watched.
    pub fn folder(&self) -> Option<&Path> {
        match self.kind {
            Kind::Folder if self.is_urgent => Some(&self.path),
            Kind::File | Kind::Sqlite if self.is_urgent => self.path.parent(),
            _ => None,
        }
    }

    /// For a source that is a database.
    pub(super) fn address(&self) -> Address {
        let anchor = if let Kind::Postgres(anchor) = &self.kind { Some(anchor.clone()) } else { None };
        Address { path: self.path.clone(), anchor }
    }
}
