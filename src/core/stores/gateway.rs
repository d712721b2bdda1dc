//! The gateway's lock file and lease. Whatever cannot be read or trusted here means "unknown", never "dead".

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::sql;
use crate::disk::file::{Stamp, side_file};
use crate::disk::{Disk, json};
use crate::facts::Gateway;
use crate::home::{Home, Layout};
use crate::time::Time;
use crate::{Error, Result};

/// A lease counts for the time of two heartbeats.
const LEASE_IS_FRESH: Duration = Duration::from_mins(1);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Lock {
    pid: u32,
    created_at: Option<Time>,
    start_time: Option<u64>,
    state_dir: Option<PathBuf>,
    config_path: Option<PathBuf>,
    /// Maintenance commands and embedded agents take the same lock.
    role: Option<String>,
}

pub fn read(disk: &mut Disk, layout: &Layout, agent: &str) -> Gateway {
    match disk.once_per_pass(layout.home, |disk| by_lock(disk, layout)) {
        Gateway::Dead { pid, .. } => Gateway::Dead { pid, last_write: last_write(disk, layout, agent) },
        other => other,
    }
}

fn by_lock(disk: &mut Disk, layout: &Layout) -> Gateway {
    let mut locks = Vec::new();
    for path in lock_files(disk, layout.home) {
        let parse =
            |bytes: Vec<u8>| json::object::<Lock>(&json::text(&bytes)).map_err(|error| Error::unreadable(&path, error));
        locks.extend(disk.parsed(&path, parse).ok().flatten());
    }
    let Some(lock) = locks.into_iter().max_by_key(|lock| lock.created_at) else { return Gateway::Unknown };
    if lock.role.as_ref().is_some_and(|role| role != "gateway") || !lock.is_for(layout.home) {
        Gateway::Unknown
    } else if disk.process(lock.pid).may_be(lock.start_time, lock.created_at) {
        Gateway::Alive { pid: lock.pid, since: lock.created_at }
    } else if is_leased_to_another(disk, layout, lock.pid).unwrap_or(true) {
        Gateway::Unknown
    } else {
        Gateway::Dead { pid: lock.pid, last_write: None }
    }
}

/// In the state folder from 2026.8, and before that in the temp folder, named for the config's path.
fn lock_files(disk: &mut Disk, home: &Home) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let own_temp = home.state_dir.join("tmp");
    for folder in disk.names(&own_temp, "openclaw").unwrap_or_default() {
        let folder = own_temp.join(&*folder);
        let names = disk.names(&folder, "").unwrap_or_default();
        let is_lock = |name: &str| {
            name.strip_suffix(".lock").is_some_and(|stem| stem.starts_with("gateway.") || stem.starts_with("state."))
        };
        files.extend(names.iter().filter(|name| is_lock(name)).map(|name| folder.join(&**name)));
    }
    let owner = Stamp::of(&home.state_dir).ok().flatten().and_then(|stamp| stamp.owner);
    let folder = home.temp_dir.join(owner.map_or_else(|| "openclaw".into(), |uid| format!("openclaw-{uid}")));
    for config in [Some(home.config_file.clone()), real_path(&home.config_file)].into_iter().flatten() {
        let [a, b, c, d, ..] = Sha256::digest(config.as_os_str().as_encoded_bytes()).0;
        files.push(folder.join(format!("gateway.{:08x}.lock", u32::from_be_bytes([a, b, c, d]))));
    }
    files.dedup();
    files
}

impl Lock {
    /// A lock that names other paths was written in a container, where process ids mean something else.
    fn is_for(&self, home: &Home) -> bool {
        let agrees =
            |named: &Option<PathBuf>, ours: &Path| named.as_ref().is_none_or(|named| is_same_place(named, ours));
        agrees(&self.state_dir, &home.state_dir) && agrees(&self.config_path, &home.config_file)
    }
}

fn is_same_place(a: &Path, b: &Path) -> bool {
    a == b || real_path(a).is_some_and(|a| Some(a) == real_path(b))
}

/// The config file need not exist. It is spelled as Node spells it, without Windows' `\\?\`, since it gets hashed.
fn real_path(path: &Path) -> Option<PathBuf> {
    dunce::canonicalize(path).ok().or_else(|| Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?)))
}

/// From 2026.9 a lease says which host and process the gateway is.
fn is_leased_to_another(disk: &mut Disk, layout: &Layout, pid: u32) -> Result<bool> {
    let Some(state) = layout.database(disk, &layout.state_database())?.filter(|state| state.has_table("state_leases"))
    else {
        return Ok(false);
    };
    let holder = sql::json_number(&state, "payload_json", &["owner", "pid"]);
    let host = sql::json_text(&state, "payload_json", &["owner", "host"]);
    let sql = format!("SELECT heartbeat_at, {holder}, {host} FROM state_leases WHERE scope = 'gateway-owner'");
    Ok(disk.query(&state, &sql, &[])?.rows.iter().any(|row| {
        let is_fresh = row[0].time().is_some_and(|beat| beat.is_within(LEASE_IS_FRESH, Time::now()));
        is_fresh
            && (row[1].integer().is_some_and(|holder| holder != i64::from(pid))
                || row[2].text().is_some_and(|host| !is_this_host(&host)))
    }))
}

#[cfg(unix)]
fn is_this_host(name: &str) -> bool {
    rustix::system::uname().nodename().to_bytes() == name.as_bytes()
}

#[cfg(windows)]
fn is_this_host(name: &str) -> bool {
    sysinfo::System::host_name().is_ok_and(|own| own.eq_ignore_ascii_case(name))
}

fn last_write(disk: &mut Disk, layout: &Layout, agent: &str) -> Option<Time> {
    let sessions = layout.session_stores(agent);
    let databases = [layout.state_database(), layout.task_database()].into_iter().chain(sessions.databases);
    let stores = databases
        .flat_map(|database| [side_file(&database, "-wal"), database])
        .chain(sessions.indexes)
        .chain([layout.runs_file()]);
    stores.map(|path| Some(disk.stat(&path).ok()??.modified_at())).max().flatten()
}
