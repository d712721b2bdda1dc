//! This end of the reader process: started on first need, and replaced if it dies or is stopped.
//! It exits when its input closes, so it never outlives its parent.

use std::cell::RefCell;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::Place;
use super::protocol::{self, Answer, Failure, Reply, Request, Snapshot, Want, receive, send};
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
type Shortcut = fn(&Request) -> Option<Reply>;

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
    spoiled_by: RefCell<Option<Error>>,
}

impl Readers {
    pub fn new(program: &Program, may_scan: bool) -> Self {
        let (shortcut, time_limit): (Shortcut, _) =
            if may_scan { (|_| None, SCAN_LIMIT) } else { (program.shortcut, LOOKUP_LIMIT) };
        let new = || Reader { executable: program.executable.clone(), running: None };
        let mut shared = program.for_postgres.lock().unwrap_or_else(PoisonError::into_inner);
        let for_postgres = shared.upgrade().unwrap_or_else(|| Arc::new(Mutex::new(new())));
        *shared = Arc::downgrade(&for_postgres);
        Self { for_sqlite: RefCell::new(new()), for_postgres, shortcut, time_limit, spoiled_by: RefCell::default() }
    }

    /// Makes the present reading end in this error, even if the store that met it goes on without.
    pub fn spoil_reading(&self, error: Error) {
        self.spoiled_by.borrow_mut().get_or_insert(error);
    }

    pub fn spoiled_by(&self) -> &RefCell<Option<Error>> {
        &self.spoiled_by
    }

    pub fn run(&self, place: &Place, want: Want) -> Result<Snapshot> {
        match self.ask(place, want)? {
            Answer::Read(snapshot) => Ok(snapshot),
            _ => Err(Error::unreadable(&place.path, "it was removed while being read")),
        }
    }

    pub fn ask(&self, place: &Place, want: Want) -> Result<Answer> {
        let path = place.path.to_path_buf();
        let request = Request { path: path.clone().into(), anchor: place.anchor.clone(), want };
        let reply = match place.anchor {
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

struct Reader {
    executable: PathBuf,
    running: Option<BufReader<Running>>,
}

impl Reader {
    /// The outer error means that nobody could be asked.
    fn ask(&mut self, request: &Request, time_limit: Duration) -> Result<Reply> {
        let (path, mut reason) = (&self.executable, String::new());
        // The reader that is running may have been killed since its last reply.
        for _ in 0..2 {
            let mut running = self.running.take().map_or_else(|| Running::start(path), Ok)?;
            running.get_mut().deadline = Instant::now() + time_limit;
            match send(running.get_mut(), request).and_then(|()| receive(&mut running)) {
                Ok(reply) => {
                    self.running = Some(running);
                    return Ok(reply);
                }
                // Dropping the reader ends it, and so its transaction.
                Err(error) if error.kind() == io::ErrorKind::TimedOut => return Ok(Err(Failure::TooSlow)),
                Err(_) if running.get_mut().end() == Some(protocol::REFUSED.into()) => {
                    return Err(Error::ReaderVersion { path: path.clone() });
                }
                Err(error) => reason = format!("the reader {} did not answer ({error})", path.display()),
            }
        }
        Ok(Err(Failure::Other(reason)))
    }
}

/// The process, as a pipe in each direction.
struct Running {
    child: Child,
    input: std::process::ChildStdin,
    output: std::process::ChildStdout,
    deadline: Instant,
}

impl Running {
    fn start(executable: &Path) -> Result<BufReader<Self>> {
        let running = Self::spawn(executable).map_err(|error| {
            Error::shortage(&error)
                .unwrap_or_else(|| Error::ReaderMissing { path: executable.into(), reason: error.to_string() })
        })?;
        Ok(BufReader::with_capacity(1 << 16, running))
    }

    fn spawn(executable: &Path) -> io::Result<Self> {
        let mut command = Command::new(executable);
        command.args(["reader", protocol::NAME]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // In a group of its own it gets no Ctrl-C, and no Ctrl-Z in the middle of a transaction. The kernel hangs it
        // up if it is orphaned while stopped. Copying the environment would race with the host's writes to it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0).env_clear();
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0000); // CREATE_NO_WINDOW
        let mut child = command.spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let running = Self { child, input, output, deadline: Instant::now() };
        #[cfg(unix)]
        rustix::io::ioctl_fionbio(&running.input, true)?;
        Ok(running)
    }

    /// Gives the exit code, if it had exited by itself.
    fn end(&mut self) -> Option<i32> {
        let _ = self.child.kill();
        self.child.wait().ok()?.code()
    }

    /// Windows has neither stopped processes nor timed pipes.
    #[cfg(unix)]
    fn until_ready(&self, pipe: impl std::os::fd::AsFd, flags: rustix::event::PollFlags) -> io::Result<()> {
        use rustix::event::{PollFd, Timespec, poll};
        use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
        let stopped = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        while poll(&mut [PollFd::new(&pipe, flags)], Some(&Timespec { tv_sec: 1, tv_nsec: 0 }))? == 0 {
            if waitid(WaitId::Pid(Pid::from_child(&self.child)), stopped)?.is_some() {
                return Err(io::Error::other("it was stopped"));
            }
            if Instant::now() >= self.deadline {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
        Ok(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end();
    }
}

impl Read for Running {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        self.until_ready(&self.output, rustix::event::PollFlags::IN)?;
        self.output.read(buffer)
    }
}

impl Write for Running {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        self.until_ready(&self.input, rustix::event::PollFlags::OUT)?;
        self.input.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
