//! The only code that opens SQLite. The CLI and the MCP server call it directly, and the addon through `serve`.

mod connection;
#[cfg(unix)]
mod guard;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufReader};
use std::path::Path;

use sessions_wait_core::disk::sqlite::{Batch, Failure, Reply, Request, Sqlite, receive, send};
use sessions_wait_core::engine::Engine;

use self::connection::{Connection, Files};

/// A gateway that starts or stops changes how its database must be opened.
const ATTEMPTS: usize = 3;

#[derive(Default)]
pub struct Connections(HashMap<OsString, Connection>);

pub fn engine() -> Engine {
    Engine::new(|| Box::new(Connections::default()))
}

/// Answers requests until its input closes, which is also how it learns that its parent has died.
pub fn serve() -> io::Result<()> {
    let mut connections = Connections::default();
    let (mut input, mut output) = (BufReader::with_capacity(1 << 16, io::stdin().lock()), unbuffered_stdout()?);
    loop {
        match receive(&mut input) {
            Ok(request) => send(&mut output, &connections.answer(&request))?,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
            Err(error) => return Err(error),
        }
    }
}

/// The standard one would split a reply at its last line break.
fn unbuffered_stdout() -> io::Result<std::fs::File> {
    #[cfg(unix)]
    return Ok(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?.into());
    #[cfg(windows)]
    return Ok(std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?.into());
}

impl Sqlite for Connections {
    fn ask(&mut self, request: &Request) -> sessions_wait_core::Result<Reply> {
        Ok(self.answer(request))
    }
}

impl Connections {
    fn answer(&mut self, request: &Request) -> Reply {
        let (path, batches, digests_only) = match request {
            Request::Read { path, batches, digests_only } => (path, batches, *digests_only),
            Request::Close { path } => {
                self.0.remove(path);
                return Ok(None);
            }
        };
        for _ in 0..ATTEMPTS {
            if let Some(reply) = self.try_read(path, batches, digests_only).transpose() {
                return reply.and_then(|reply| reply);
            }
        }
        Err(Failure::Other("it kept changing while it was read".into()))
    }

    /// `None` if the files changed in a way that spoils the reading.
    fn try_read(&mut self, name: &OsString, batches: &[Batch], digests_only: bool) -> Result<Option<Reply>, Failure> {
        let (path, known) = (Path::new(name), self.0.remove(name));
        let Some(files) = Files::of(path)? else { return Ok(Some(Ok(None))) };
        let connection = match known.filter(|connection| connection.suits(&files)) {
            Some(connection) => connection,
            None => Connection::open(path, files)?,
        };
        let read = connection.read(batches, digests_only);
        if (read.is_err() || connection.takes_no_locks())
            && !Files::of(path)?.is_some_and(|after| connection.was_undisturbed(&files, &after))
        {
            return Ok(None);
        }
        if read.is_ok() {
            self.0.insert(name.clone(), connection);
        }
        Ok(Some(read.map(Some)))
    }
}
