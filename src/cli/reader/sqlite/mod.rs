//! Reads a SQLite database that a gateway may be writing, starting, stopping or replacing at any moment.

mod connection;
mod files;
mod log;
mod read_only;

use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

use sessions_wait_core::disk::database::protocol::{Failure, Request, Response, Served, Snapshot, Want};

pub use self::connection::SqliteConnection;
use self::files::Files;
use super::Open;

/// A gateway that starts or stops changes how its database must be opened.
const ATTEMPTS: usize = 3;
/// Each takes four descriptors, a scan opens one for each agent, and macOS allows 256.
const MOST_CONNECTIONS: usize = 40;

pub fn answer(open: &mut Open<OsString, SqliteConnection>, request: &Request) -> Served {
    let path = Path::new(&request.path);
    for _ in 0..ATTEMPTS {
        let known = open.remove(&request.path);
        let Some(files) = Files::of(path)? else { return Ok(Response::Nothing) };
        let known = known.filter(|(connection, _)| connection.opened_on.still_serve(&files));
        if known.is_none() {
            // Closing a file drops all of this process's locks on it, so none is open under two names.
            open.retain(|_, (other, _)| other.opened_on.database.inode != files.database.inode);
            let oldest = open.values().map(|(_, used_at)| *used_at).min().filter(|_| open.len() >= MOST_CONNECTIONS);
            open.retain(|_, (_, used_at)| Some(*used_at) != oldest);
        }
        let header = || known.as_ref().map_or_else(|| files.index_header(path), |(known, _)| known.index_header());
        let without_locks = match request.want {
            Want::Version(Some(version)) if files.data_version(header()) == Some(version.data) => {
                Some(Response::Read(Snapshot { version, results: Vec::new() }))
            }
            Want::WrittenSince(position) => Some(
                header()
                    .and_then(|header| log::written_since(path, &header, position))
                    .map_or(Response::Nothing, Response::Written),
            ),
            _ => None,
        };
        if let Some(answer) = without_locks {
            open.extend(known.map(|known| (request.path.clone(), known)));
            return Ok(answer);
        }
        let read = known
            .map_or_else(|| SqliteConnection::open(path, files), |(known, _)| Ok(known))
            .and_then(|connection| Ok((connection.read(&files, &request.want)?, connection)));
        let takes_no_locks = read.as_ref().is_ok_and(|(_, connection)| connection.takes_no_locks());
        if (read.is_err() || takes_no_locks) && !Files::of(path)?.is_some_and(|after| files.were_undisturbed(&after)) {
            continue;
        }
        let (snapshot, connection) = read?;
        open.insert(request.path.clone(), (connection, Instant::now()));
        return Ok(Response::Read(snapshot));
    }
    Err(Failure::Other("it kept changing while it was read".into()))
}
