//! Runs the executable on this process's terminal. OpenClaw 2026.5 refuses to install a plugin whose entry
//! imports Node's module for that.

use std::io;
use std::process::Command;

use napi_derive::napi;

/// Gives the exit code. With `in_place` it becomes the executable where the platform can, so that signals reach it.
#[napi(catch_unwind)]
pub fn launch(executable: String, arguments: Vec<String>, in_place: bool) -> napi::Result<i32> {
    let mut command = Command::new(executable);
    command.args(arguments);
    Ok(run(&mut command, in_place)?)
}

#[cfg(unix)]
fn run(command: &mut Command, in_place: bool) -> io::Result<i32> {
    use std::os::fd::AsFd;
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    // Node marks its standard streams close-on-exec, and may have made them non-blocking.
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        rustix::io::fcntl_setfd(stream, rustix::io::FdFlags::empty())?;
        let _ = rustix::io::ioctl_fionbio(stream, false);
    }
    if in_place {
        return Err(command.exec());
    }
    let status = command.status()?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

#[cfg(not(unix))]
fn run(command: &mut Command, _in_place: bool) -> io::Result<i32> {
    Ok(command.status()?.code().unwrap_or(1))
}
