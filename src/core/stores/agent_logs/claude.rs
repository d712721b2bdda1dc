//! Claude Code's logs: `projects/<working folder, as one name>/<session id>.jsonl`.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::turns::{LogEvent, Turns};
use super::{LogName, program_folders};
use crate::disk::Disk;
use crate::home::Home;
use crate::key::is_uuid;
use crate::time::Time;

/// A longer name of a project is cut here, and gets a hash that differs between builds of Claude.
const PROJECT_NAME_CHARS: usize = 200;

pub fn find(disk: &mut Disk, home: &Home, name: &LogName) -> Option<PathBuf> {
    let project = name.cwd.map_or_default(project_name);
    program_folders(home, &home.claude_home, ".claude").find_map(|folder| {
        let projects = folder.join("projects");
        let candidates = disk.names(&projects, &project.to_lowercase()).ok()?;
        let is_whole_name = (1..PROJECT_NAME_CHARS).contains(&project.len());
        let candidates = candidates.iter().filter(|candidate| !is_whole_name || candidate.len() == project.len());
        let mut logs = candidates.map(|candidate| projects.join(format!("{candidate}/{}.jsonl", name.session_id)));
        logs.find(|path| matches!(disk.stat(path), Ok(Some(_))))
    })
}

/// Each UTF-16 unit of the real path that is not an ASCII letter or digit becomes a dash.
fn project_name(cwd: &str) -> String {
    let real = dunce::canonicalize(cwd).unwrap_or_else(|_| cwd.into());
    let letter = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    real.to_string_lossy().encode_utf16().take(PROJECT_NAME_CHARS).map(letter).collect()
}

/// `sessions/<pid>.json`, which each Claude process keeps while it runs.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaudeProcess {
    session_id: String,
    cwd: String,
    started_at: Time,
}

/// OpenClaw records the id of a claude-cli session only when its first turn has ended. Until then it is that of the
/// one Claude process that has started since the run did, and was given the run's prompt.
pub fn session_at_work(disk: &mut Disk, home: &Home, prompt: &str, since: Time) -> Option<String> {
    disk.unwatched(|disk| {
        let mut matches = Vec::new();
        for folder in program_folders(home, &home.claude_home, ".claude").map(|folder| folder.join("sessions")) {
            for name in disk.names_containing(&folder, ".json").unwrap_or_default() {
                let parse = |bytes: Vec<u8>| Ok(serde_json::from_slice::<ClaudeProcess>(&bytes).ok());
                let Ok(Some(process)) = disk.parsed(&folder.join(&*name), parse) else { continue };
                let recent = (*process).as_ref().filter(|process| process.started_at >= since);
                let given_prompt = recent.filter(|process| was_prompted(disk, home, process, prompt).unwrap_or(false));
                matches.extend(given_prompt.map(|process| process.session_id.clone()));
            }
        }
        matches.dedup();
        matches.pop().filter(|_| matches.is_empty())
    })
}

/// The host puts the date, and more, before a prompt.
fn was_prompted(disk: &mut Disk, home: &Home, process: &ClaudeProcess, prompt: &str) -> Option<bool> {
    let name = LogName { session_id: &process.session_id, cwd: Some(&process.cwd) };
    let path = is_uuid(name.session_id).then(|| find(disk, home, &name))??;
    let log = Turns::read(disk, &path, parse)?;
    Some(!prompt.trim().is_empty() && log.first_prompt.as_ref()?.trim_end().ends_with(prompt.trim()))
}

pub fn parse(line: &str) -> Option<(Time, Vec<LogEvent>)> {
    let line: Value = serde_json::from_str(line).ok()?;
    // A side chain is the work of one of Claude's own sub-agents.
    if line["isSidechain"] == true || line["isMeta"] == true {
        return None;
    }
    let message = &line["message"];
    let blocks = message["content"].as_array().map_or(&[][..], Vec::as_slice);
    let text = || match message["content"].as_str() {
        Some(text) => text.to_owned(),
        None => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
    };
    let events = match line["type"].as_str()? {
        "user" if blocks.iter().any(|block| block["type"] == "tool_result") => vec![LogEvent::ToolResult],
        "user" => vec![LogEvent::Prompt(Some(text()))],
        "assistant" if line["isApiErrorMessage"] == true => vec![LogEvent::Failure(text())],
        "assistant" => blocks.iter().filter_map(block_event).chain(spent(message)).collect(),
        _ => return None,
    };
    Some((Time::parse(line["timestamp"].as_str()?)?, events))
}

fn block_event(block: &Value) -> Option<LogEvent> {
    match block["type"].as_str()? {
        "text" => Some(LogEvent::Text(block["text"].as_str()?.into())),
        "tool_use" => Some(LogEvent::ToolCall(block["name"].as_str()?.into())),
        _ => None,
    }
}

fn spent(message: &Value) -> Option<LogEvent> {
    let tokens = |field| message["usage"][field].as_f64();
    let reply = message["id"].as_str()?.into();
    Some(LogEvent::Spent { reply, input: tokens("input_tokens")?, output: tokens("output_tokens")? })
}
