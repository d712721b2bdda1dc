//! `doctor`: what is read, and what keeps the plugin from working.

mod events;
mod install;
mod policy;
mod stores;

use std::path::PathBuf;

use console::style;
use serde::Serialize;
use sessions_wait_core::disk::Disk;
use sessions_wait_core::disk::database::Program;
use sessions_wait_core::facts::Gateway;
use sessions_wait_core::home::{Home, Layout, Release};
use sessions_wait_core::stores::gateway;

use self::stores::Store;
use crate::exit::Exit;
use crate::terminal::{self, one_line};

const PLUGIN_ID: &str = "sessions-wait";

#[derive(Serialize)]
struct Diagnosis {
    state_dir: PathBuf,
    release: Option<String>,
    stores: Vec<Store>,
    gateway: String,
    file_events: &'static str,
    plugin: Option<PathBuf>,
    findings: Vec<Finding>,
}

#[derive(Serialize, PartialEq)]
struct Finding {
    code: &'static str,
    problem: String,
    fix: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, code: &'static str, problem: impl Into<String>, fix: impl Into<String>) {
        let finding = Finding { code, problem: problem.into(), fix: fix.into() };
        if !self.0.contains(&finding) {
            self.0.push(finding);
        }
    }
}

pub fn run(home: &Home, reader: PathBuf, as_json: bool) -> Exit {
    let diagnosis = diagnose(home, reader);
    if as_json {
        terminal::print_json(&diagnosis);
    } else {
        print(&diagnosis);
    }
    if diagnosis.findings.is_empty() { Exit::Ok } else { Exit::Failed }
}

fn diagnose(home: &Home, reader: PathBuf) -> Diagnosis {
    let (disk, mut findings) = (&mut Disk::new(&Program::new(reader), true), Findings::default());
    let layout = Layout::read(disk, home);
    let version = layout.config["meta"]["lastTouchedVersion"].as_str();
    let gateway = gateway::read(disk, &layout, "main");
    let stores = stores::examine(disk, &layout, &mut findings);
    let has_old_store = stores.iter().any(|store| store.path.ends_with("sessions.json"));
    let release = version.map_or(if has_old_store { Release(2026, 7) } else { Release(2026, 9) }, Release::parse);
    let file_events = events::examine(&home.state_dir, &mut findings);
    // A config that cannot be read says nothing true about plugins.
    let plugin =
        layout.config_error.is_none().then(|| install::examine(disk, &layout, release, gateway, &mut findings));
    if let Some(Some(_)) = plugin {
        policy::examine(&layout, release, &mut findings);
    }
    let gateway = match gateway {
        Gateway::Alive { pid, .. } => format!("alive (pid {pid})"),
        Gateway::Dead { pid, .. } => {
            findings.add("gateway_dead", "The gateway has died, so its children are lost.", "openclaw gateway restart");
            format!("dead (pid {pid})")
        }
        Gateway::Unknown => "not running, or not visible from here".into(),
    };
    Diagnosis {
        state_dir: home.state_dir.clone(),
        release: version.map(String::from),
        stores,
        gateway,
        file_events,
        plugin: plugin.flatten(),
        findings: findings.0,
    }
}

fn print(diagnosis: &Diagnosis) {
    let row = |name: &str, text: &str| terminal::print(&format!("{:14}{}", style(name).bold(), one_line(text)));
    row("state folder", &diagnosis.state_dir.to_string_lossy());
    row("OpenClaw", diagnosis.release.as_deref().unwrap_or("unknown release"));
    for Store { holds, path, layout, schema, .. } in &diagnosis.stores {
        let layout =
            schema.as_ref().map_or((*layout).into(), |schema| format!("{layout}, connected to the schema {schema}"));
        row(holds, &format!("{} ({layout})", path.strip_prefix(&diagnosis.state_dir).unwrap_or(path).display()));
    }
    row("gateway", &diagnosis.gateway);
    row("file events", diagnosis.file_events);
    row("plugin", &diagnosis.plugin.as_ref().map_or("not found".into(), |folder| folder.to_string_lossy()));
    for Finding { problem, fix, .. } in &diagnosis.findings {
        terminal::print(&format!("\n{} {}\n    fix: {}", style("problem:").red(), one_line(problem), one_line(fix)));
    }
    if diagnosis.findings.is_empty() {
        terminal::print(&format!("\n{}", style("No problems found.").green()));
    }
}
