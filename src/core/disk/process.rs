//! Tells whether a process id still means the process that wrote it down.

use crate::time::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Process {
    Gone,
    /// `started` is in clock ticks since boot on Linux, and in seconds since 1970 elsewhere.
    Running {
        started: u64,
    },
    /// It exists, and this user may not know more.
    Hidden,
}

#[cfg(target_os = "linux")]
impl Process {
    pub(super) fn find(pid: u32) -> Self {
        let Some(pid) = pid.try_into().ok().and_then(rustix::process::Pid::from_raw) else { return Self::Hidden };
        match procfs::process::Process::new(pid.as_raw_pid()).and_then(|process| process.stat()) {
            Ok(stat) if matches!(stat.state, 'Z' | 'X') => Self::Gone,
            Ok(stat) => Self::Running { started: stat.starttime },
            // `hidepid` makes other users' processes vanish from /proc.
            Err(_) if rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH) => Self::Gone,
            Err(_) => Self::Hidden,
        }
    }

    /// Whether this can be the process that noted its own `start_time` at `noted_at`.
    pub fn may_be(self, start_time: Option<u64>, _noted_at: Option<Time>) -> bool {
        match self {
            Self::Running { started } => start_time.is_none_or(|noted| noted == started),
            other => other == Self::Hidden,
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Process {
    pub(super) fn find(pid: u32) -> Self {
        use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
        let Ok(mut system) = System::new() else { return Self::Hidden };
        let (pid, details) = (Pid::from_u32(pid), ProcessRefreshKind::nothing());
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
        match system.process(pid) {
            Some(process) if process.status() != ProcessStatus::Zombie => {
                Self::Running { started: process.start_time() }
            }
            _ => Self::Gone,
        }
    }

    /// Whether this can be the process that noted its own `start_time` at `noted_at`. The unit of
    /// `start_time` differs by platform, so this asks only whether the process existed by then.
    pub fn may_be(self, _start_time: Option<u64>, noted_at: Option<Time>) -> bool {
        match self {
            Self::Running { started } => noted_at.is_none_or(|noted| started <= noted.since(Time(0)).as_secs() + 2),
            other => other == Self::Hidden,
        }
    }
}
