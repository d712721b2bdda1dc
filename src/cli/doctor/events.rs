//! Whether file events arrive, found out without writing to the state folder.

use std::path::Path;
use std::sync::mpsc;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::Findings;

pub fn examine(state_dir: &Path, findings: &mut Findings) -> &'static str {
    let Some(folder) = state_dir.ancestors().find(|folder| folder.is_dir()) else { return "not tried" };
    let (sender, events) = mpsc::channel();
    let watcher = RecommendedWatcher::new(sender, Config::default().with_event_kinds(EventKindMask::ALL));
    match watcher.and_then(|mut watcher| watcher.watch(folder, RecursiveMode::NonRecursive).map(|()| watcher)) {
        Ok(_watcher) => probe(folder, &events, findings),
        Err(error) => {
            let problem = format!("No file watcher can start ({error}), so waits spend CPU on looking for changes.");
            findings.add(
                "no_watcher",
                problem,
                "sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288",
            );
            "unavailable"
        }
    }
}

type Events = mpsc::Receiver<notify::Result<notify::Event>>;

/// To inotify, opening the folder is an event.
#[cfg(target_os = "linux")]
fn probe(folder: &Path, events: &Events, findings: &mut Findings) -> &'static str {
    /// NFS, SMB2, CIFS, 9P (WSL) and FUSE (Docker Desktop), by the kernel's numbers.
    const SHARED: [i128; 5] = [0x6969, 0xFE53_4D42, 0xFF53_4D42, 0x0102_1997, 0x6573_5546];
    drop(folder.read_dir());
    if events.recv_timeout(std::time::Duration::from_secs(2)).is_err() {
        let fix = "Set plugins.entries.sessions-wait.config.defaultPollInterval to 0.5, or pass --poll-interval 0.5";
        findings.add("no_events", "No file events arrive, so a wait can be late by its poll interval.", fix);
        "do not arrive"
    } else if rustix::fs::statfs(folder).is_ok_and(|found| SHARED.contains(&found.f_type.into())) {
        "arrive for this machine's writes only: lower the poll interval if the gateway runs elsewhere"
    } else {
        "arrive"
    }
}

#[cfg(not(target_os = "linux"))]
fn probe(_: &Path, _: &Events, _: &mut Findings) -> &'static str {
    "the watcher starts"
}
