//! Picks the reader that a request goes to, and turns its failures into errors.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use super::Address;
use super::protocol::{Failure, Request, Response, Served, Snapshot, Want};
use super::reader::Reader;
use crate::{Error, Result};

/// How long one request may take. While it lasts, its transaction keeps the gateway from emptying its log.
const LOOKUP_LIMIT: Duration = Duration::from_secs(10);
const SCAN_LIMIT: Duration = Duration::from_mins(1);

/// The executable whose `reader` command reads databases.
pub struct Program {
    executable: PathBuf,
    /// All threads share one reader for PostgreSQL, and so one connection.
    for_postgres: Mutex<Weak<Mutex<Reader>>>,
    shortcut: Shortcut,
}

/// May answer a lookup in SQLite in the reader's place.
type Shortcut = fn(&Request) -> Option<Served>;

impl Program {
    pub fn new(executable: PathBuf) -> Self {
        Self { executable, for_postgres: Mutex::default(), shortcut: |_| None }
    }

    pub fn with_shortcut(self, shortcut: Shortcut) -> Self {
        Self { shortcut, ..self }
    }
}

/// One thread's way to the databases.
pub struct Readers {
    for_sqlite: RefCell<Reader>,
    for_postgres: Arc<Mutex<Reader>>,
    shortcut: Shortcut,
    time_limit: Duration,
    pub spoiled_by: RefCell<Option<Error>>,
}

impl Readers {
    pub fn new(program: &Program, may_scan: bool) -> Self {
        let (shortcut, time_limit): (Shortcut, _) =
            if may_scan { (|_| None, SCAN_LIMIT) } else { (program.shortcut, LOOKUP_LIMIT) };
        let new = || Reader::new(program.executable.clone());
        let mut shared = program.for_postgres.lock().unwrap_or_else(PoisonError::into_inner);
        let for_postgres = shared.upgrade().unwrap_or_else(|| Arc::new(Mutex::new(new())));
        *shared = Arc::downgrade(&for_postgres);
        Self { for_sqlite: RefCell::new(new()), for_postgres, shortcut, time_limit, spoiled_by: RefCell::default() }
    }

    /// Makes the present reading end in this error, even if the store that met it goes on without.
    pub fn spoil_reading(&self, error: Error) {
        self.spoiled_by.borrow_mut().get_or_insert(error);
    }

    pub fn run(&self, address: &Address, want: Want) -> Result<Snapshot> {
        match self.ask(address, want)? {
            Response::Read(snapshot) => Ok(snapshot),
            _ => Err(Error::unreadable(&address.path, "it was removed while being read")),
        }
    }

    pub fn ask(&self, address: &Address, want: Want) -> Result<Response> {
        let path = address.path.to_path_buf();
        let request = Request { path: path.clone().into(), anchor: address.anchor.clone(), want };
        let reply = match address.anchor {
            Some(_) => self.for_postgres.lock().unwrap_or_else(PoisonError::into_inner).ask(&request, self.time_limit),
            None if let Some(reply) = (self.shortcut)(&request) => Ok(reply),
            None => self.for_sqlite.borrow_mut().ask(&request, self.time_limit),
        };
        reply?.map_err(|failure| match failure {
            Failure::TooLarge => Error::event_too_large(&path),
            Failure::TooSlow => Error::Slow { path },
            Failure::UnknownShape(reason) => Error::UnknownShape { path, reason },
            Failure::ServerAway(reason) => Error::ServerAway { path, reason },
            Failure::Postgres { reason, may_pass } => Error::Postgres { path, reason, may_pass },
            Failure::Other(reason) => Error::Unreadable { path, reason },
        })
    }
}
