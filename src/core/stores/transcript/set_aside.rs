//! Up to 2026.7 the host sets a transcript aside by renaming it: to `<session id>.jsonl.deleted.<time>` or
//! `<session id>.jsonl.reset.<time>`. Nothing then maps the session's key to that id.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::{Reach, event, jsonl, trace};
use crate::disk::{Disk, json};
use crate::facts::{Answer, Body, Message, Task, Transcript};
use crate::key::SessionKey;
use crate::time::Time;
use crate::{Result, limits};

/// The host deletes a session once it has announced the end, and tries that for half an hour.
const DELETED_WITHIN: Duration = Duration::from_hours(1);
/// An ACP transcript is written a few seconds after its run has ended.
const WRITTEN_WITHIN: Duration = Duration::from_secs(15);
/// `sessions.reset` renames the old file and begins the new one in the same step.
const SAME_STEP: Duration = Duration::from_millis(20);
/// A listing that file events keep up can still lack that rename when the new file is read.
const EVENTS_LAG: Duration = Duration::from_secs(5);
/// How many resets are examined for that of one session.
const RESETS: usize = 256;

/// The name's time is RFC 3339 with dashes for colons.
pub fn time_in(name: &str) -> Option<Time> {
    let (day, clock) = name.split_once(".jsonl.")?.1.split_once('.')?.1.split_once('T')?;
    Time::parse(&format!("{day}T{}", clock.replace('-', ":")))
}

/// Oldest first.
fn files_named(disk: &mut Disk, folder: &Path, infix: &str) -> Result<Vec<(Time, PathBuf)>> {
    let names = disk.names(folder, "")?;
    let mut files: Vec<_> = names
        .iter()
        .filter(|name| name.contains(infix))
        .filter_map(|name| Some((time_in(name)?, folder.join(&**name))))
        .collect();
    files.sort();
    Ok(files)
}

/// The first line of a transcript, and of the trace that the host keeps beside it.
#[derive(Deserialize, Default, Clone)]
#[serde(rename_all = "camelCase")]
struct FirstLine {
    timestamp: Option<Time>,
    session_key: Option<SessionKey>,
}

fn first_line(disk: &mut Disk, path: &Path) -> Result<FirstLine> {
    let line = disk.stat(path)?.and_then(|_| lines(crate::disk::file::open(path).ok()??).next());
    Ok(line.and_then(|line| json::object(&json::text(&line)).ok()).unwrap_or_default())
}

/// After a reset 2026.5 can begin the same file again with a copy of the last run's text, which does not count.
fn first_message(disk: &mut Disk, path: &Path) -> Result<Option<Message>> {
    let own = |line: Vec<u8>| event::parse(&line).ok()?.filter(|message| !message.is_copy());
    let first = disk.derived(path, |file, _| Ok(lines(file).find_map(own)))?;
    Ok(first.and_then(|first| Option::clone(&first)))
}

fn has_prompt(disk: &mut Disk, path: &Path) -> Result<bool> {
    Ok(first_message(disk, path)?.is_some_and(|first| first.prompt().is_some()))
}

fn lines(file: impl Read) -> impl Iterator<Item = Vec<u8>> {
    BufReader::new(file.take(limits::EVENT_BYTES as u64)).split(b'\n').map_while(Result::ok)
}

/// The transcript that a session had at `at`, or with no time, the last one with a run before `present`.
pub fn by_reset(disk: &mut Disk, present: &Path, key: &SessionKey, at: Option<Time>) -> Result<Option<PathBuf>> {
    let begun_at = first_line(disk, present)?.timestamp;
    let Some(folder) = present.parent().filter(|_| at.or(begun_at).is_some() && (begun_at.is_none() || at < begun_at))
    else {
        return Ok(None);
    };
    if begun_at.is_some_and(|at| at.is_within(EVENTS_LAG, Time::now())) {
        disk.list_again(folder)?;
    }
    let resets = files_named(disk, folder, ".jsonl.reset.")?;
    let nearest_first: Vec<_> = match at {
        Some(at) => resets.iter().filter(|(reset_at, _)| *reset_at >= at).take(RESETS).collect(),
        None => resets.iter().rev().take(RESETS).collect(),
    };
    for (_, path) in nearest_first {
        if !is_of(disk, path, key)? {
            continue;
        }
        if has_prompt(disk, path)? {
            return Ok(Some(path.clone()));
        }
        if let Some(left) = left_by_undone_reset(disk, path)?
            && has_prompt(disk, &left)?
        {
            return Ok(Some(left));
        }
    }
    let mut replaced =
        resets.into_iter().filter(|(reset_at, _)| begun_at.is_some_and(|at| at.is_within(SAME_STEP, *reset_at)));
    Ok(replaced.next().filter(|_| replaced.next().is_none()).map(|(_, path)| path))
}

/// On 2026.5 a run's last write can undo a reset: the entry names the old transcript again, which begins anew. A turn
/// that started in between is in the transcript that the reset made, and only the time of its first line shows that.
pub fn left_by_undone_reset(disk: &mut Disk, begun_anew: &Path) -> Result<Option<PathBuf>> {
    let name = begun_anew.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (Some(folder), Some((id, _))) = (begun_anew.parent(), name.split_once(".jsonl")) else { return Ok(None) };
    let (resets, begun_at) =
        (disk.names(folder, &format!("{id}.jsonl.reset."))?, first_line(disk, begun_anew)?.timestamp);
    let Some(reset_at) = resets.iter().filter_map(|name| time_in(name)).filter(|at| Some(*at) < begun_at).max() else {
        return Ok(None);
    };
    let mut made = Vec::new();
    for name in disk.names(folder, "")?.iter().filter(|name| name.ends_with(".jsonl") && !name.contains(".trajectory."))
    {
        let path = folder.join(&**name);
        let made_at = disk.unwatched(|disk| first_line(disk, &path))?.timestamp;
        if path != begun_anew && made_at.is_some_and(|at| at.is_within(SAME_STEP, reset_at)) {
            made.push(path);
        }
    }
    Ok(made.pop().filter(|_| made.is_empty()))
}

/// The first transcript of the session that a reset or a deletion set aside after `at`, whatever it holds.
pub fn first_after(disk: &mut Disk, folder: &Path, key: &SessionKey, at: Time) -> Result<Option<PathBuf>> {
    let later = files_named(disk, folder, ".jsonl.")?.into_iter().filter(|(set_aside_at, _)| *set_aside_at >= at);
    for (_, path) in later.take(RESETS) {
        if is_of(disk, &path, key)? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Only a transcript that has had a run has a trace, which names its session.
fn is_of(disk: &mut Disk, transcript: &Path, key: &SessionKey) -> Result<bool> {
    let Some(trace) = trace::path_beside(transcript) else { return Ok(false) };
    Ok(first_line(disk, &trace)?.session_key.as_ref() == Some(key))
}

/// A deleted child's transcript is recognised by its task's times and prompt, and then by the start of its answer.
pub fn by_deletion(disk: &mut Disk, folder: &Path, tasks: &[Task], reach: Reach) -> Result<Option<Transcript>> {
    let Some(task) = tasks.iter().min_by_key(|task| (task.kind, task.created_at)) else { return Ok(None) };
    let Some(ended_at) = tasks.iter().filter_map(|task| task.end.as_ref()?.at).max() else { return Ok(None) };
    let mut matching = Vec::new();
    for (deleted_at, path) in files_named(disk, folder, ".jsonl.deleted.")? {
        let is_in_time = deleted_at >= task.created_at && deleted_at < ended_at + DELETED_WITHIN;
        if is_in_time && first_message(disk, &path)?.is_some_and(|first| is_prompt_of(&first, task, ended_at)) {
            matching.extend(jsonl::read(disk, &path, reach)?);
        }
    }
    if matching.len() > 1 {
        matching.retain(|transcript| agrees_with_copy(transcript, task));
    }
    Ok(matching.pop().filter(|_| matching.is_empty()))
}

/// Whether a transcript's first message is this task's prompt.
fn is_prompt_of(first: &Message, task: &Task, ended_at: Time) -> bool {
    let in_run = first.at.is_some_and(|at| at >= task.created_at && at < ended_at + WRITTEN_WITHIN);
    in_run && matches!(&first.body, Body::Prompt(_, text) if text.contains(task.prompt.trim()))
}

fn agrees_with_copy(transcript: &Transcript, task: &Task) -> bool {
    let Some(copy) = task.copy.as_ref().and_then(Answer::text) else { return false };
    let copied = copy.split("...(truncated)...").next().unwrap_or_default().trim();
    transcript
        .messages
        .iter()
        .rev()
        .find_map(Message::final_text)
        .is_some_and(|answer| answer.trim().starts_with(copied))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::disk::database::Program;

    #[test]
    fn a_reset_is_found_before_its_file_event_has_come() {
        let folder = std::env::temp_dir().join(format!("sessions-wait-set-aside-{}", std::process::id()));
        fs::create_dir_all(&folder).unwrap();
        let set_aside = |id: &str, day: u8| {
            let path = folder.join(format!("{id}.jsonl.reset.2026-05-{day}T10-00-00.000Z"));
            fs::write(&path, r#"{"type":"message","message":{"role":"user","content":"Go."}}"#).unwrap();
            fs::write(trace::path_beside(&path).unwrap(), r#"{"sessionKey":"agent:main:main"}"#).unwrap();
            path
        };
        let disk = &mut Disk::new(&Program::new(PathBuf::new()), false);
        disk.trust_events(true);
        disk.names(&folder, "").unwrap();
        disk.note_event(&set_aside("older", 20));

        let (newer, present) = (set_aside("newer", 21), folder.join("present.jsonl"));
        fs::write(&present, format!(r#"{{"timestamp":{}}}"#, Time::now().0)).unwrap();
        assert_eq!(by_reset(disk, &present, &"agent:main:main".into(), None), Ok(Some(newer)));
        fs::remove_dir_all(folder).unwrap();
    }
}
