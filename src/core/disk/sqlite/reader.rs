//! The addon's end of the reader process: started on first need, and replaced if it dies or stalls.
//! It exits when its input closes, so it never outlives its parent.

use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use super::{Reply, Request, Sqlite, receive, send};
use crate::{Error, Result};

/// How long a reader may stay silent: briefly at first, and then long enough for a slow disk.
const PATIENCE: [Duration; 2] = [Duration::from_millis(1500), Duration::from_secs(10)];

pub struct Reader {
    executable: PathBuf,
    running: Option<Running>,
}

struct Running {
    child: Child,
    input: Timed<ChildStdin>,
    output: BufReader<Timed<ChildStdout>>,
}

impl Reader {
    pub fn new(executable: PathBuf) -> Self {
        Self { executable, running: None }
    }
}

impl Sqlite for Reader {
    fn ask(&mut self, request: &Request) -> Result<Reply> {
        let mut failure = String::new();
        for patience in PATIENCE {
            let mut running = match self.running.take() {
                Some(running) => running,
                None if matches!(request, Request::Close { .. }) => return Ok(Ok(None)),
                None => Running::start(&self.executable).map_err(|error| Error::ReaderMissing {
                    path: self.executable.clone(),
                    reason: error.to_string(),
                })?,
            };
            match running.exchange(request, patience) {
                Ok(reply) => {
                    self.running = Some(running);
                    return Ok(reply);
                }
                Err(error) => failure = format!("the reader {} did not answer ({error})", self.executable.display()),
            }
        }
        Ok(Err(super::Failure::Other(failure)))
    }
}

impl Running {
    fn start(executable: &Path) -> io::Result<Self> {
        let mut command = Command::new(executable);
        command.args(["reader", env!("CARGO_PKG_VERSION")]).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // In a group of its own it gets no Ctrl-C, and the kernel hangs it up if it is orphaned while stopped.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0000); // CREATE_NO_WINDOW
        let mut child = command.spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let output = BufReader::with_capacity(1 << 16, Timed { pipe: output, patience: Duration::ZERO });
        let running = Self { child, input: Timed { pipe: input, patience: Duration::ZERO }, output };
        #[cfg(unix)]
        rustix::io::ioctl_fionbio(&running.input.pipe, true)?;
        Ok(running)
    }

    fn exchange(&mut self, request: &Request, patience: Duration) -> io::Result<Reply> {
        self.input.patience = patience;
        self.output.get_mut().patience = patience;
        send(&mut self.input, request)?;
        receive(&mut self.output)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A pipe that gives up on a stopped process. Windows has neither stopped processes nor timed pipes.
struct Timed<Pipe> {
    pipe: Pipe,
    patience: Duration,
}

#[cfg(unix)]
impl<Pipe: std::os::fd::AsFd> Timed<Pipe> {
    fn until_ready(&self, flags: rustix::event::PollFlags) -> io::Result<()> {
        let timeout = self.patience.try_into().map_err(io::Error::other)?;
        match rustix::event::poll(&mut [rustix::event::PollFd::new(&self.pipe, flags)], Some(&timeout))? {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(()),
        }
    }
}

impl Read for Timed<ChildStdout> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        self.until_ready(rustix::event::PollFlags::IN)?;
        self.pipe.read(buffer)
    }
}

impl Write for Timed<ChildStdin> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        self.until_ready(rustix::event::PollFlags::OUT)?;
        self.pipe.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
