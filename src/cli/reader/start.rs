//! Starting a reader takes a third as long as a whole `check`, so for its first moments the CLI reads SQLite itself.
//! Ctrl-Z is held back until then: a process that stopped in a transaction would block the gateway's checkpoints.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use sessions_wait_core::disk::database::Program;
use sessions_wait_core::disk::database::protocol::{Request, Served};
use sessions_wait_core::engine::Engine;
use sessions_wait_core::{Error, Result};

use super::Connections;

const FIRST_MOMENTS: Duration = Duration::from_millis(30);

/// `None` once they are over.
static OWN: Mutex<Option<Connections>> = Mutex::new(None);

/// This executable, which is its own reader.
pub fn executable() -> Result<PathBuf> {
    std::env::current_exe()
        .map_err(|error| Error::ReaderMissing { path: "sessions-wait".into(), reason: error.to_string() })
}

/// For a command that may be over at once. It must be called before any other thread starts.
pub fn engine() -> Result<Engine> {
    let program = Program::new(executable()?).with_shortcut(answer_here);
    hold_ctrl_z(true);
    set_own(Some(Connections::default()));
    let end = || {
        set_own(None);
        hold_ctrl_z(false);
    };
    // The other threads go on holding the signal back, so this one stays to take it.
    let timer = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(FIRST_MOMENTS);
        end();
        loop {
            std::thread::park();
        }
    });
    if timer.is_err() {
        end();
    }
    Ok(Engine::new(program))
}

fn set_own(connections: Option<Connections>) {
    *OWN.lock().unwrap_or_else(PoisonError::into_inner) = connections;
}

fn answer_here(request: &Request) -> Option<Served> {
    Some(OWN.lock().unwrap_or_else(PoisonError::into_inner).as_mut()?.answer(request))
}

/// For this thread, and those that it starts.
#[cfg(unix)]
fn hold_ctrl_z(hold: bool) {
    // SAFETY: the set is initialised before it is used, and the old one is not asked for.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&raw mut signals);
        libc::sigaddset(&raw mut signals, libc::SIGTSTP);
        libc::pthread_sigmask(
            if hold { libc::SIG_BLOCK } else { libc::SIG_UNBLOCK },
            &raw const signals,
            std::ptr::null_mut(),
        );
    }
}

#[cfg(not(unix))]
fn hold_ctrl_z(_hold: bool) {}
