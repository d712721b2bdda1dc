//! SQLite, at arm's length.
//!
//! POSIX drops all of a process's locks on a file when the process closes any descriptor of it. A gateway
//! that loaded the addon would so lose its locks, and then its writes. This crate therefore only *asks* for
//! rows: the addon asks a [`Reader`] process, and the executable asks its own copy of SQLite.

mod databases;
mod protocol;
mod reader;

pub(super) use databases::Databases;
pub use databases::{Database, Query};
pub use protocol::{Batch, Cell, Failure, Reply, Request, Rows, Snapshot, Version, receive, send};
pub use reader::Reader;

pub trait Sqlite {
    /// The outer error means that nobody could be asked.
    fn ask(&mut self, request: &Request) -> crate::Result<Reply>;
}
