//! Finds the state folder as OpenClaw does.

mod config;
mod connection;
mod environment;
mod layout;
mod postgres;
mod release;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use config::load as load_config;
pub use environment::Environment;
pub use layout::{Layout, SessionStores};
pub use release::Release;

use crate::{Error, Result};

/// The agent that an installation has unless its config says otherwise.
pub const DEFAULT_AGENT: &str = "main";

/// Where one OpenClaw instance keeps its things.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Home {
    pub state_dir: PathBuf,
    pub config_file: PathBuf,
    /// What `~` means in the config.
    pub user_home: PathBuf,
    /// The default workspace, where the environment moves it.
    pub workspace: Option<PathBuf>,
    pub temp_dir: PathBuf,
    /// Where Codex and Claude Code keep their own logs.
    pub codex_home: PathBuf,
    pub claude_home: PathBuf,
    pub environment: Environment,
    /// Inside a gateway: `database.postgres.connection` as the gateway has resolved it. It may hold a password.
    pub gateway_connection: Option<String>,
}

/// What the caller said about where to look. It outranks the environment.
#[derive(Debug, Clone, Copy)]
pub enum StateDirChoice<'a> {
    Default,
    StateDir(&'a str),
    Profile(&'a str),
}

impl Home {
    pub fn locate(choice: StateDirChoice, environment: &Environment) -> Result<Self> {
        let variable = |name| value_of(environment, name);
        let os_home = variable("HOME").or_else(|| variable("USERPROFILE")).map(PathBuf::from);
        let os_home = os_home.or_else(std::env::home_dir).unwrap_or_default();
        let moved_home = variable("OPENCLAW_HOME").map(|path| expand(&path, &os_home));
        let user_home = moved_home.clone().unwrap_or_else(|| os_home.clone());
        let path_in = |name| variable(name).map(|path| expand(&path, &user_home));

        let profile = match choice {
            StateDirChoice::Profile(name) => Some(name.trim().to_owned()),
            _ => variable("OPENCLAW_PROFILE"),
        };
        let profile = profile.filter(|name| !name.eq_ignore_ascii_case("default"));
        let of_environment = || match (path_in("OPENCLAW_STATE_DIR"), &moved_home) {
            (Some(folder), _) => Ok(folder),
            (None, Some(home)) if profile.is_none() && is_state_dir(home) => Ok(home.clone()),
            (None, _) => profile_dir(&user_home, profile.as_deref()),
        };
        let state_dir = match choice {
            StateDirChoice::StateDir(path) if path.trim().is_empty() || path.contains('\0') => {
                return Err(Error::InvalidArgument("stateDir must be a folder's path, such as ~/.openclaw.".into()));
            }
            StateDirChoice::StateDir(path) => expand(path, &user_home),
            StateDirChoice::Profile(_) => profile_dir(&user_home, profile.as_deref())?,
            StateDirChoice::Default => of_environment()?,
        };

        // The other variables describe the environment's own instance, and no other.
        let is_own = of_environment().is_ok_and(|own| own == state_dir);
        let own_path_in = |name| path_in(name).filter(|_| is_own);
        let profile_workspace = profile.as_ref().filter(|_| is_own || matches!(choice, StateDirChoice::Profile(_)));
        let profile_workspace = profile_workspace.map(|name| user_home.join(format!(".openclaw/workspace-{name}")));
        // In the order of Node's `os.tmpdir`.
        let temp_names: &[_] = if cfg!(windows) { &["TEMP", "TMP"] } else { &["TMPDIR", "TMP", "TEMP"] };
        let temp_dir = temp_names.iter().copied().find_map(&variable);
        // Other programs know nothing of OPENCLAW_HOME.
        let program_home =
            |name, default| variable(name).map_or_else(|| os_home.join(default), |path| expand(&path, &os_home));
        Ok(Self {
            config_file: own_path_in("OPENCLAW_CONFIG_PATH").unwrap_or_else(|| state_dir.join("openclaw.json")),
            workspace: own_path_in("OPENCLAW_WORKSPACE_DIR").or(profile_workspace),
            temp_dir: temp_dir.map_or_else(|| "/tmp".into(), PathBuf::from),
            codex_home: program_home("CODEX_HOME", ".codex"),
            claude_home: program_home("CLAUDE_CONFIG_DIR", ".claude"),
            environment: environment.clone(),
            gateway_connection: None,
            state_dir,
            user_home,
        })
    }

    /// Whether a path is one that every installation has, or lies in the default folder of `agent`. Any other may be
    /// named after another agent.
    pub fn is_common_path(&self, path: &Path, agent: Option<&str>) -> bool {
        let own = agent.map(|agent| format!("agents/{agent}"));
        let mut folders =
            ["state", "subagents", "tasks", "cron", "acpx", "workspace"].into_iter().chain(own.as_deref());
        path == self.state_dir
            || path == self.config_file
            || folders.any(|name| path.starts_with(self.state_dir.join(name)))
    }

    /// A wrong folder must not pass for one without sessions.
    pub fn check_state_dir(&self) -> Result<()> {
        let path = self.state_dir.clone();
        if path.is_file() {
            return Err(Error::InvalidArgument(format!("The state folder {} is a file.", path.display())));
        }
        match path.join(".").metadata().map_err(|error| (error.kind(), error)) {
            Ok(_) => Ok(()),
            Err((ErrorKind::NotFound | ErrorKind::NotADirectory, _)) => Err(Error::NoStateFolder { path }),
            Err((_, error)) => Err(Error::shortage(&error).unwrap_or_else(|| Error::unreadable(&path, error))),
        }
    }
}

/// Like OpenClaw, this takes a blank, `undefined` and `null` for not set.
fn value_of(environment: &Environment, name: &str) -> Option<String> {
    let value = environment.get(name)?.trim();
    (!matches!(value, "" | "undefined" | "null")).then(|| value.into())
}

/// `OPENCLAW_HOME` may name the state folder itself, and not the folder above it.
fn is_state_dir(folder: &Path) -> bool {
    !folder.join(".openclaw").exists() && ["workspace", "agents"].iter().any(|name| folder.join(name).is_dir())
}

fn profile_dir(user_home: &Path, profile: Option<&str>) -> Result<PathBuf> {
    let Some(name) = profile else { return Ok(user_home.join(".openclaw")) };
    if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)) {
        return Err(Error::InvalidArgument(format!("The profile {name:?} may hold only letters, digits, - and _.")));
    }
    Ok(user_home.join(format!(".openclaw-{name}")))
}

/// Expands a leading `~`, and makes the path absolute.
fn expand(path: &str, home: &Path) -> PathBuf {
    let path = Path::new(path.trim());
    let path = path.strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest));
    std::path::absolute(&path).unwrap_or(path).components().collect()
}
