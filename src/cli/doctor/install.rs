//! Where the plugin is installed, and whether the gateway can load it from there.

use std::path::{Path, PathBuf};

use serde_json::Value;
use sessions_wait_core::disk::Disk;
use sessions_wait_core::disk::file::Stamp;
use sessions_wait_core::facts::Gateway;
use sessions_wait_core::home::{Layout, Release, load_config};

use super::{Findings, PLUGIN_ID};

const PACKAGE: &str = "openclaw-sessions-wait";
const MANIFEST: &str = "openclaw.plugin.json";
const ADDON: &str = "sessions-wait.node";
const REINSTALL: &str = "In a clone of openclaw-sessions-wait, run: npm run plugin:install";

pub fn examine(
    disk: &mut Disk,
    layout: &Layout,
    release: Release,
    gateway: Gateway,
    findings: &mut Findings,
) -> Option<PathBuf> {
    let linked = layout.config["plugins"]["load"]["paths"].as_array().into_iter().flatten();
    let linked: Vec<_> = linked.filter_map(Value::as_str).map(|path| layout.path(path)).collect();
    let mut candidates = linked.iter().cloned().chain(managed_folders(&layout.home.state_dir));
    let is_ours =
        |folder: &PathBuf| load_config(disk, &folder.join(MANIFEST)).is_ok_and(|found| found["id"] == PLUGIN_ID);
    let Some(folder) = candidates.find(is_ours) else {
        explain_absence(layout, &linked, findings);
        return None;
    };
    check_enabled(&layout.config["plugins"], findings);
    if is_temporary(&folder, layout) {
        let problem = format!("The plugin is in a temp folder, {}, which a reboot may empty.", real(&folder).display());
        findings.add("plugin_in_temp", problem, format!("openclaw plugins uninstall {PLUGIN_ID}. Then: {REINSTALL}"));
    }
    let Some(addon) = addon_of(&folder) else {
        findings.add("binary_missing", format!("The plugin in {} lacks its binary.", folder.display()), REINSTALL);
        return Some(folder);
    };
    let installed_at = Stamp::of(&addon).ok().flatten().map(|stamp| stamp.changed_at());
    // From 2026.9 an install is applied to the running gateway.
    if release < Release(2026, 9)
        && matches!(gateway, Gateway::Alive { since: Some(since), .. } if Some(since) < installed_at)
    {
        let problem =
            "The plugin was installed after the gateway started, and this release loads plugins only at start.";
        findings.add("restart_needed", problem, "openclaw gateway restart");
    }
    Some(folder)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Where `openclaw plugins install` puts an archive or a folder, a git clone, and an npm package.
fn managed_folders(state_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let projects = entries(&state_dir.join("npm/projects")).chain([state_dir.join("npm")]);
    entries(&state_dir.join("extensions"))
        .chain(entries(&state_dir.join("git")).map(|clone| clone.join("repo")))
        .chain(projects.map(|project| project.join("node_modules").join(PACKAGE)))
}

fn explain_absence(layout: &Layout, linked: &[PathBuf], findings: &mut Findings) {
    let usual = layout.home.state_dir.join("extensions").join(PLUGIN_ID);
    let servers = layout.config["mcp"]["servers"].as_object().into_iter().flat_map(|servers| servers.values());
    // A folder that is gone cannot say whose it was, but the plugin's entry outlives it.
    let was_installed = layout.config["plugins"]["entries"][PLUGIN_ID].is_object();
    if let Some(target) = usual.read_link().ok().filter(|_| !usual.exists()) {
        let problem = format!("{} is a link to {}, which is gone.", usual.display(), target.display());
        findings.add("dangling_link", problem, format!("Delete that link. Then: {REINSTALL}"));
    } else if let Some(gone) = linked.iter().find(|path| was_installed && !path.exists()) {
        let problem = format!("plugins.load.paths names {}, which is gone.", gone.display());
        findings.add("dangling_link", problem, format!("Remove that path from openclaw.json. Then: {REINSTALL}"));
    } else if !servers.into_iter().any(|server| server.to_string().contains(PLUGIN_ID)) {
        findings.add("not_installed", "The plugin is not installed.", REINSTALL);
    }
}

fn check_enabled(plugins: &Value, findings: &mut Findings) {
    let names_us = |list: &Vec<Value>| list.iter().any(|id| id == PLUGIN_ID);
    let mut flag = |problem: &str, fix: &str| findings.add("not_enabled", problem, fix);
    if plugins["enabled"] == false {
        flag("All plugins are turned off.", "openclaw config set plugins.enabled true");
    }
    if plugins["entries"][PLUGIN_ID]["enabled"] == false {
        flag("The plugin is disabled.", "openclaw plugins enable sessions-wait");
    }
    if plugins["deny"].as_array().is_some_and(names_us) {
        flag("plugins.deny names the plugin.", r#"Remove "sessions-wait" from plugins.deny"#);
    }
    if plugins["allow"].as_array().is_some_and(|list| !list.is_empty() && !names_us(list)) {
        flag("plugins.allow leaves the plugin out.", r#"Add "sessions-wait" to plugins.allow"#);
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// A plugin inside the state folder lasts as long as that does, wherever it is.
fn is_temporary(folder: &Path, layout: &Layout) -> bool {
    let is_in = |place: &Path| real(folder).starts_with(real(place));
    let temp_folders = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
    !is_in(&layout.home.state_dir) && temp_folders.iter().chain([&layout.home.temp_dir]).any(|temp| is_in(temp))
}

/// The package's own build, or that of a platform package in or beside it, if the executable is there too.
fn addon_of(folder: &Path) -> Option<PathBuf> {
    let is_platform_package = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&format!("{PACKAGE}-")))
    };
    let packages = entries(&folder.join("node_modules")).chain(entries(folder.parent()?)).filter(is_platform_package);
    let executable = format!("{PLUGIN_ID}{}", std::env::consts::EXE_SUFFIX);
    let mut homes = [folder.join("native")].into_iter().chain(packages);
    homes.find(|home| home.join(ADDON).is_file() && home.join(&executable).is_file()).map(|home| home.join(ADDON))
}
