//! Every place where a store may be. The defaults are always among them, since a config that was written
//! in a container names paths that mean nothing outside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::{DEFAULT_AGENT, Home, config, expand, postgres};
use crate::disk::Disk;
use crate::disk::database::Database;
use crate::{Error, Result};

const AGENT_DATABASE: &str = "openclaw-agent.sqlite";

pub struct Layout<'a> {
    pub home: &'a Home,
    pub config: Arc<Value>,
    /// A running gateway outlives a typo in its config, so this matters only when a session is not found.
    pub config_error: Option<Error>,
}

/// Where one agent's sessions may be, best guess first.
pub struct SessionStores {
    pub databases: Vec<PathBuf>,
    /// The `sessions.json` files.
    pub indexes: Vec<PathBuf>,
}

impl<'a> Layout<'a> {
    pub fn read(disk: &mut Disk, home: &'a Home) -> Self {
        match config::load(disk, &home.config_file) {
            Ok(config) => Self { home, config, config_error: None },
            Err(error) => Self { home, config: Arc::default(), config_error: Some(error) },
        }
    }

    /// Opens one of OpenClaw's databases. `None` if it is missing, or so new that it has no tables.
    pub fn database(&self, disk: &mut Disk, path: &Path) -> Result<Option<Database>> {
        match disk.database(path)? {
            Some(stub) if stub.has_table(postgres::ANCHOR_TABLE) => postgres::open(disk, self, &stub),
            database => Ok(database.filter(|database| database.tables().next().is_some())),
        }
    }

    pub fn state_database(&self) -> PathBuf {
        self.home.state_dir.join("state/openclaw.sqlite")
    }

    pub fn runs_file(&self) -> PathBuf {
        self.home.state_dir.join("subagents/runs.json")
    }

    pub fn task_database(&self) -> PathBuf {
        self.home.state_dir.join("tasks/runs.sqlite")
    }

    pub fn agents(&self, disk: &mut Disk) -> Result<Vec<String>> {
        let folder = self.home.state_dir.join("agents");
        let mut agents: Vec<_> = disk.names(&folder, "")?.into_iter().map(|name| name.to_lowercase()).collect();
        agents.extend(self.configured_agents().map(|(id, _)| id.to_lowercase()));
        if self.config["session"]["store"].is_string() {
            agents.push(DEFAULT_AGENT.into());
        }
        agents.retain(|agent| is_agent_id(agent));
        agents.sort();
        agents.dedup();
        Ok(agents)
    }

    pub fn session_stores(&self, agent: &str) -> SessionStores {
        let mut stores = SessionStores { databases: Vec::new(), indexes: Vec::new() };
        if !is_agent_id(agent) {
            return stores;
        }
        let moved = self.config["session"]["store"].as_str().map(|path| self.path(&path.replace("{agentId}", agent)));
        for store in moved.into_iter().chain([self.sessions_dir(agent).join("sessions.json")]) {
            stores.databases.extend(databases_of(&store, agent));
            if store.extension().is_none_or(|extension| extension != "sqlite") {
                stores.indexes.push(store);
            }
        }
        let settings = self.configured_agents().find(|(id, _)| id.eq_ignore_ascii_case(agent));
        let agent_dir = settings.and_then(|(_, settings)| settings["agentDir"].as_str());
        stores.databases.extend(agent_dir.map(|folder| self.path(folder).join(AGENT_DATABASE)));
        stores
    }

    /// Where acpx may keep its session records.
    pub fn record_folders(&self, disk: &mut Disk) -> Result<Vec<PathBuf>> {
        let settings = self.configured_agents().map(|(_, settings)| settings);
        let settings = [&self.config["agents"]["defaults"]].into_iter().chain(settings);
        let mut workspaces: Vec<_> = settings.filter_map(|s| s["workspace"].as_str()).map(|p| self.path(p)).collect();
        workspaces.extend(self.home.workspace.clone());
        workspaces.push(self.home.state_dir.join("workspace"));

        let mut folders = Vec::new();
        let moved = self.config["plugins"]["entries"]["acpx"]["config"]["stateDir"].as_str();
        match moved.map(|path| self.home.environment.substitute(path)) {
            Some(moved) if moved.starts_with('~') => folders.push(self.path(&moved).join("sessions")),
            Some(moved) => folders.extend(workspaces.iter().map(|workspace| workspace.join(&moved).join("sessions"))),
            None => {}
        }
        folders.push(self.home.state_dir.join("acpx/sessions"));
        folders.extend(workspaces.iter().map(|workspace| workspace.join("state/sessions")));
        folders.extend(self.agents(disk)?.iter().map(|agent| self.sessions_dir(agent)));
        let mut seen = foldhash::HashSet::default();
        folders.retain(|folder| seen.insert(folder.clone()));
        Ok(folders)
    }

    fn sessions_dir(&self, agent: &str) -> PathBuf {
        self.home.state_dir.join(format!("agents/{agent}/sessions"))
    }

    /// `agents.list` up to 2026.7, and `agents.entries` after it.
    pub fn configured_agents(&self) -> impl Iterator<Item = (&str, &Value)> {
        let agents = &self.config["agents"];
        let listed = agents["list"].as_array().into_iter().flatten();
        let entries = agents["entries"].as_object().into_iter().flatten();
        let listed = listed.filter_map(|settings| Some((settings["id"].as_str()?, settings)));
        listed.chain(entries.map(|(id, settings)| (id.as_str(), settings)))
    }

    /// A path as the config writes it, made absolute.
    pub fn path(&self, configured: &str) -> PathBuf {
        expand(&self.home.environment.substitute(configured), &self.home.user_home)
    }
}

/// Agent ids come from targets and become folder names.
fn is_agent_id(text: &str) -> bool {
    !text.is_empty() && text.len() <= 64 && text.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter))
}

/// From 2026.8 `session.store` still names a JSON file, and the database's path is derived from it.
fn databases_of(store: &Path, agent: &str) -> Vec<PathBuf> {
    if store.extension().is_some_and(|extension| extension == "sqlite") {
        return vec![store.into()];
    }
    let agent_dir =
        store.ancestors().nth(2).filter(|folder| folder.parent().is_some_and(|all| all.ends_with("agents")));
    if let Some(agent_dir) = agent_dir.filter(|_| store.ends_with("sessions/sessions.json")) {
        return vec![agent_dir.join("agent").join(AGENT_DATABASE)];
    }
    let shared = if store.ends_with("sessions.json") { store.with_file_name(AGENT_DATABASE) } else { store.into() };
    vec![shared.with_extension(format!("{agent}.sqlite")), shared.with_extension("sqlite")]
}
