//! This end of the reader process: started on first need, and replaced if it dies or is stopped.
//! It exits when its input closes, so it never outlives its parent.

use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::protocol::{self, Failure, Request, Served, receive, send};
use crate::{Error, Result};

pub struct Reader {
    executable: PathBuf,
    running: Option<BufReader<ReaderProcess>>,
}

impl Reader {
    pub fn new(executable: PathBuf) -> Self {
        Self { executable, running: None }
    }

    /// The outer error means that nobody could be asked.
    pub fn ask(&mut self, request: &Request, time_limit: Duration) -> Result<Served> {
        let (path, mut reason) = (&self.executable, String::new());
        // The reader that is running may have been killed since its last reply.
        for _ in 0..2 {
            let mut running = self.running.take().map_or_else(|| ReaderProcess::start(path), Ok)?;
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
struct ReaderProcess {
    child: Child,
    input: std::process::ChildStdin,
    output: std::process::ChildStdout,
    deadline: Instant,
}

impl ReaderProcess {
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

impl Drop for ReaderProcess {
    fn drop(&mut self) {
        self.end();
    }
}

impl Read for ReaderProcess {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        self.until_ready(&self.output, rustix::event::PollFlags::IN)?;
        self.output.read(buffer)
    }
}

impl Write for ReaderProcess {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        self.until_ready(&self.input, rustix::event::PollFlags::OUT)?;
        self.input.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
