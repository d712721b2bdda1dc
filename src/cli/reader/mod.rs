//! The reader process: the only code that opens SQLite or connects to PostgreSQL. The addon, the CLI and the MCP
//! server all start it, and send it requests over its standard input.

mod postgres;
mod sqlite;
mod start;

use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::{BuildHasher, Hash};
use std::io::{self, BufReader};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sessions_wait_core::disk::database::Server;
use sessions_wait_core::disk::database::protocol::{Request, Response, Served, receive, send};

pub use self::start::{engine, executable};

/// Even an idle SQLite connection holds locks, which keep a gateway from opening a restored database and, on
/// Windows, from upgrading it. Opening one costs a millisecond or two, so it is kept through a burst of commits.
const KEEP_SQLITE: Duration = Duration::from_millis(250);
/// Longer than the pause between a wait's polls.
const KEEP_POSTGRES: Duration = Duration::from_secs(1);

/// Open connections, each with the time of its last use.
type Open<Name, Connection> = HashMap<Name, (Connection, Instant)>;

#[derive(Default)]
struct Connections {
    sqlite: Open<OsString, sqlite::SqliteConnection>,
    postgres: Open<Server, postgres::PostgresConnection>,
    /// A thread is there to close them.
    has_timer: bool,
}

/// Answers requests until its input closes, which is also how it learns that its parent has died.
pub fn serve() -> io::Result<()> {
    let shared = Arc::new(Mutex::new(Connections::default()));
    let (mut input, mut output) = (BufReader::with_capacity(1 << 16, io::stdin().lock()), unbuffered_stdout()?);
    loop {
        let request = match receive(&mut input) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                lock(&shared).postgres.clear();
                return Ok(());
            }
            request => request?,
        };
        let reply = lock(&shared).answer(&request);
        // Before the reply, which blocks if the parent is stopped.
        close_when_idle(&shared);
        send(&mut output, &reply)?;
    }
}

impl Connections {
    fn answer(&mut self, request: &Request) -> Served {
        match &request.anchor {
            Some(anchor) => postgres::answer(&mut self.postgres, anchor, request).map(Response::Read),
            None => sqlite::answer(&mut self.sqlite, request),
        }
    }

    fn next_expiry(&self) -> Option<Instant> {
        let sqlite = self.sqlite.values().map(|(_, used_at)| *used_at + KEEP_SQLITE);
        sqlite.chain(self.postgres.values().map(|(_, used_at)| *used_at + KEEP_POSTGRES)).min()
    }
}

fn close_when_idle(shared: &Arc<Mutex<Connections>>) {
    let mut connections = lock(shared);
    if connections.has_timer || connections.next_expiry().is_none() {
        return;
    }
    let shared = shared.clone();
    let timer = std::thread::Builder::new().spawn(move || {
        loop {
            let mut connections = lock(&shared);
            connections.sqlite.retain(|_, (_, used_at)| used_at.elapsed() < KEEP_SQLITE);
            connections.postgres.retain(|_, (_, used_at)| used_at.elapsed() < KEEP_POSTGRES);
            let Some(expiry) = connections.next_expiry() else { return connections.has_timer = false };
            drop(connections);
            std::thread::sleep(expiry.saturating_duration_since(Instant::now()));
        }
    });
    match timer {
        Ok(_) => connections.has_timer = true,
        Err(_) => *connections = Connections::default(),
    }
}

fn lock(shared: &Mutex<Connections>) -> MutexGuard<'_, Connections> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The same in every reader, so that one can take over from another.
fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// The standard one would split a reply at its last line break.
fn unbuffered_stdout() -> io::Result<std::fs::File> {
    #[cfg(unix)]
    return Ok(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?.into());
    #[cfg(windows)]
    return Ok(std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?.into());
}
