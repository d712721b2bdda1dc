//! Codex's and Claude's own logs. They hold what OpenClaw does not record: that a turn failed, where its answer
//! begins, and what the agent is doing meanwhile. A log that is missing or damaged is no evidence, and never an error.

mod adapter_errors;
mod claude;
mod codex;
mod turns;

use std::path::{Path, PathBuf};

pub use self::adapter_errors::adapter_error;
pub use self::claude::session_at_work as claude_session_at_work;
use self::turns::{Parse, Turns};
use crate::disk::Disk;
use crate::facts::AgentLog;
use crate::home::Home;
use crate::key::is_uuid;
use crate::time::Time;

/// How OpenClaw's records name an agent's session.
pub struct LogName<'a> {
    pub session_id: &'a str,
    pub cwd: Option<&'a str>,
}

/// What the log says of the turns that began in this span.
pub fn read(disk: &mut Disk, home: &Home, name: &LogName, since: Time, until: Option<Time>) -> Option<AgentLog> {
    // The id comes from an agent, and becomes part of a path.
    if !is_uuid(name.session_id) {
        return None;
    }
    // A change to the log wakes no wait: a log alone never ends a run, and a busy agent writes to it all the time.
    disk.unwatched(|disk| {
        let (path, parse): (_, Parse) = match codex::find(disk, home, name.session_id) {
            Some(path) => (path, codex::parse),
            None => (claude::find(disk, home, name)?, claude::parse),
        };
        Turns::read(disk, &path, parse)?.between(since, until)
    })
}

/// A program's folder in this environment, and then beside the state folder, which may be another user's.
fn program_folders(home: &Home, own: &Path, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let beside = home.state_dir.with_file_name(name);
    [Some(own.to_owned()), (beside != own).then_some(beside)].into_iter().flatten()
}
