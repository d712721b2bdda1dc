//! The stores that a wait would read.

use std::path::{Path, PathBuf};

use serde::Serialize;
use sessions_wait_core::disk::Disk;
use sessions_wait_core::home::Layout;
use sessions_wait_core::stores::{acpx, registry, sessions, tasks};
use sessions_wait_core::{Error, Result};

use super::Findings;

#[derive(Serialize)]
pub struct Store {
    pub holds: &'static str,
    pub path: PathBuf,
    pub layout: &'static str,
    /// `files`, `sqlite` or `postgres`.
    pub engine: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
}

pub fn examine(disk: &mut Disk, layout: &Layout, findings: &mut Findings) -> Vec<Store> {
    if let Err(error) = layout.home.check_state_dir() {
        let state_dir = layout.home.state_dir.display();
        if let Error::Unreadable { reason, .. } = error {
            let problem = format!("The state folder {state_dir} cannot be entered: {reason}.");
            findings.add("state_folder_unreadable", problem, "Run this as the gateway's user");
        } else {
            let fix = "Pass --state-dir or --profile, or set OPENCLAW_STATE_DIR as it is set for the gateway";
            findings.add("no_state_folder", format!("There is no state folder at {state_dir}."), fix);
        }
        return Vec::new();
    }
    if let Some(error) = &layout.config_error {
        findings.add("config_unreadable", error.to_string(), "openclaw config validate");
    }
    let mut found = vec![runs(disk, layout), task_ledger(disk, layout)];
    match layout.agents(disk) {
        Ok(agents) => found.extend(agents.iter().map(|agent| sessions_of(disk, layout, agent))),
        Err(error) => found.push(Err(error)),
    }
    found.push(records(disk, layout));
    for error in found.iter().filter_map(|stores| stores.as_ref().err()) {
        let fix = match error {
            Error::UnknownShape { .. } => "Update openclaw-sessions-wait",
            Error::Postgres { .. } | Error::ServerAway { .. } => {
                "Check database.postgres.connection, or set SESSIONS_WAIT_DATABASE_URL to the URL of the gateway's database"
            }
            _ => "Run this as the gateway's user. If the file is damaged: openclaw doctor --fix",
        };
        findings.add("store_unreadable", error.to_string(), fix);
    }
    let mut stores: Vec<_> = found.into_iter().flatten().flatten().collect();
    for store in stores.iter_mut().filter(|store| store.engine == "sqlite") {
        // To have been opened, it must have been reached and have matched its anchor.
        if let Some(anchor) = layout.database(disk, &store.path).ok().flatten().and_then(|open| open.anchor) {
            (store.layout, store.engine, store.schema) = ("PostgreSQL", "postgres", Some(anchor.schema.clone()));
        }
    }
    stores
}

fn store(holds: &'static str, path: &Path, if_json: &'static str, if_sqlite: &'static str) -> Store {
    let is_database = path.extension().is_some_and(|extension| extension == "sqlite");
    let (layout, engine) = if is_database { (if_sqlite, "sqlite") } else { (if_json, "files") };
    Store { holds, path: path.into(), layout, engine, schema: None }
}

fn runs(disk: &mut Disk, layout: &Layout) -> Result<Vec<Store>> {
    let registry = registry::open(disk, layout)?;
    Ok(Vec::from_iter(registry.map(|open| store("runs", open.path(), "JSON, as in 2026.5", "SQLite, as from 2026.6"))))
}

fn task_ledger(disk: &mut Disk, layout: &Layout) -> Result<Vec<Store>> {
    let ledger = tasks::open(disk, layout)?;
    Ok(Vec::from_iter(ledger.map(|open| store("tasks", &open.0.path, "", "SQLite"))))
}

fn sessions_of(disk: &mut Disk, layout: &Layout, agent: &str) -> Result<Vec<Store>> {
    let describe = |path: &Path| store("sessions", path, "JSON and JSONL, as up to 2026.7", "SQLite, as from 2026.8");
    Ok(sessions::open(disk, layout, agent)?.iter().map(|open| describe(open.path())).collect())
}

fn records(disk: &mut Disk, layout: &Layout) -> Result<Vec<Store>> {
    let mut stores = Vec::new();
    for path in layout.record_folders(disk)? {
        if disk.names(&path, "")?.iter().any(|name| acpx::key_of(name).is_some()) {
            stores.push(store("acpx records", &path, "JSON", ""));
        }
    }
    Ok(stores)
}
