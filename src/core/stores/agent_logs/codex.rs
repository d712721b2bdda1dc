//! Codex's rollouts: `sessions/YYYY/MM/DD/rollout-<local time>-<thread id>.jsonl`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::program_folders;
use super::turns::LogEvent;
use crate::disk::Disk;
use crate::home::Home;
use crate::time::Time;

/// No time zone is further from UTC than this.
const ZONE: Duration = Duration::from_hours(14);

pub fn find(disk: &mut Disk, home: &Home, thread_id: &str) -> Option<PathBuf> {
    let created_at = creation_time(thread_id)?;
    // The folders are named by the agent's local date.
    let mut days = [created_at - ZONE, created_at, created_at + ZONE].map(date_folder).to_vec();
    days.dedup();
    // OpenClaw's acpx plugin gives Codex a home of its own.
    let homes = [home.state_dir.join("acpx/codex-home")].into_iter();
    let homes = homes.chain(program_folders(home, &home.codex_home, ".codex"));
    let ending = format!("{thread_id}.jsonl");
    homes.flat_map(|home| days.iter().map(move |day| home.join("sessions").join(day))).find_map(|folder| {
        let names = disk.names_containing(&folder, &ending).ok()?;
        Some(folder.join(&**names.iter().find(|name| name.ends_with(&ending))?))
    })
}

/// A thread's id is a version 7 UUID, which starts with the time.
fn creation_time(id: &str) -> Option<Time> {
    let millis = id.get(..13).filter(|_| id.get(14..15) == Some("7"))?.replace('-', "");
    i64::from_str_radix(&millis, 16).ok().map(Time)
}

fn date_folder(time: Time) -> String {
    time.to_string().chars().take_while(|letter| *letter != 'T').collect::<String>().replace('-', "/")
}

pub fn parse(line: &str) -> Option<(Time, Vec<LogEvent>)> {
    let line: Value = serde_json::from_str(line).ok()?;
    let payload = &line["payload"];
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let event = match (line["type"].as_str()?, payload["type"].as_str()?) {
        ("event_msg", "task_started") => LogEvent::Prompt(None),
        ("event_msg", "task_complete") => match &payload["error"] {
            Value::Null => LogEvent::Answer(text(&payload["last_agent_message"])?),
            error => {
                LogEvent::Failure(text(&error["message"]).or_else(|| text(error)).unwrap_or_else(|| error.to_string()))
            }
        },
        ("event_msg", "token_count") => spent(&payload["info"])?,
        ("response_item", "message") if payload["role"] == "assistant" => {
            LogEvent::Text(payload["content"].as_array()?.iter().filter_map(|part| part["text"].as_str()).collect())
        }
        ("response_item", "function_call" | "custom_tool_call") => LogEvent::ToolCall(text(&payload["name"])?),
        ("response_item", "function_call_output" | "custom_tool_call_output") => LogEvent::ToolResult,
        _ => return None,
    };
    Some((Time::parse(line["timestamp"].as_str()?)?, vec![event]))
}

fn spent(info: &Value) -> Option<LogEvent> {
    let tokens = |field| info["last_token_usage"][field].as_f64();
    Some(LogEvent::Spent {
        // The thread's total grows with each reply, so it serves as the reply's id.
        reply: info["total_token_usage"]["total_tokens"].to_string(),
        // OpenClaw and Claude leave cached tokens out of the input, and Codex counts them in.
        input: tokens("input_tokens")? - tokens("cached_input_tokens").unwrap_or(0.0),
        output: tokens("output_tokens")?,
    })
}
