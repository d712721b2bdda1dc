//! `agents/<id>/sessions/sessions.json`, with the transcripts beside it: up to 2026.7.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::value::RawValue;

use super::{Entry, Sessions, entry};
use crate::disk::{Disk, json};
use crate::facts::{Blank, Listing, Message, Prompt, Task, Transcript};
use crate::key::SessionKey;
use crate::stores::Search;
use crate::stores::catalog::Catalog;
use crate::stores::transcript::{self, Reach};
use crate::time::Time;
use crate::{Error, Result};

pub struct IndexFile {
    path: PathBuf,
    entries: Rc<Catalog<Result<Entry, String>>>,
}

impl IndexFile {
    pub fn open(disk: &mut Disk, path: PathBuf) -> Result<Option<Self>> {
        let entries = disk.parsed(&path, |bytes| {
            let text = json::text(&bytes);
            let written: HashMap<SessionKey, &RawValue> =
                json::object(&text).map_err(|error| Error::unreadable(&path, error))?;
            let parse = |(key, text): (SessionKey, &RawValue)| {
                let entry = Entry::parse(text.get());
                (entry::listing(key, entry.as_ref().ok()), entry)
            };
            if !written.is_empty()
                && !written.iter().any(|(key, text)| key.agent().is_some() || text.get().contains("sessionId"))
            {
                return Err(Error::unknown_shape(&path, "it holds no session entries"));
            }
            Ok(Catalog::new(written.into_iter().map(parse).collect()))
        })?;
        Ok(entries.map(|entries| Self { path, entries }))
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Where an entry's transcript may be. Only the name counts: the recorded folder may be a container's.
    fn transcript_files(&self, entry: &Entry) -> Vec<PathBuf> {
        let recorded = entry.session_file.as_deref().and_then(|path| path.rsplit(['/', '\\']).next());
        let derived = entry.session_id.as_ref().map(|id| format!("{id}.jsonl"));
        let names = recorded.into_iter().chain(derived.as_deref()).filter(|name| !name.contains(['/', '\\']));
        names.map(|name| self.folder().join(name)).collect()
    }
}

impl Sessions for IndexFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn entry(&self, _: &mut Disk, key: &SessionKey) -> Result<Option<Entry>> {
        let entry = self.entries.find(&Search::Key(key.clone())).next().cloned();
        entry.transpose().map_err(|reason| entry::damaged(&self.path, key, &reason))
    }

    fn transcript(&self, disk: &mut Disk, entry: &Entry, reach: Reach) -> Result<Transcript> {
        let mut is_locked = false;
        for path in self.transcript_files(entry) {
            // The host takes the lock before it makes the file, so this order cannot miss both.
            is_locked |= transcript::jsonl::is_locked(disk, &path)?;
            if let Some(mut transcript) = transcript::jsonl::read(disk, &path, reach)? {
                add_turn_left_behind(disk, &path, &mut transcript, reach)?;
                return Ok(Transcript {
                    blank: (transcript.message_count == 0).then_some(Blank::NoMessage),
                    ..transcript
                });
            }
        }
        Ok(Transcript { blank: Some(Blank::NoFile), is_locked, ..Transcript::default() })
    }

    fn abort_notes(&self, disk: &mut Disk, key: &SessionKey, entry: Option<&Entry>, at: Time) -> Result<Vec<Message>> {
        let is_present = entry.is_some_and(|entry| entry.session.begun_at <= Some(at));
        let earlier = if is_present { None } else { transcript::set_aside::first_after(disk, self.folder(), key, at)? };
        let path = earlier.or_else(|| self.transcript_files(entry?).into_iter().next());
        Ok(path.map_or_default(|path| transcript::trace::abort_notes(disk, &path)))
    }

    fn transcript_by_id(&self, disk: &mut Disk, session_id: &str, reach: Reach) -> Result<Option<Transcript>> {
        let name = disk.names(self.folder(), &format!("{}.jsonl", session_id.to_lowercase()))?;
        let name = name.iter().find(|name| name.ends_with(".jsonl") || transcript::set_aside::time_in(name).is_some());
        name.map_or(Ok(None), |name| transcript::jsonl::read(disk, &self.folder().join(&**name), reach))
    }

    fn earlier_transcript(
        &self,
        disk: &mut Disk,
        key: &SessionKey,
        entry: &Entry,
        at: Option<Time>,
        reach: Reach,
    ) -> Result<Option<Transcript>> {
        let Some(present) = self.transcript_files(entry).into_iter().next() else { return Ok(None) };
        let earlier = transcript::set_aside::by_reset(disk, &present, key, at)?;
        earlier.map_or(Ok(None), |path| transcript::jsonl::read(disk, &path, reach))
    }

    fn archive(
        &self,
        disk: &mut Disk,
        _: &SessionKey,
        tasks: &[Task],
        _: Option<Time>,
        reach: Reach,
    ) -> Result<Option<Transcript>> {
        transcript::set_aside::by_deletion(disk, self.folder(), tasks, reach)
    }

    fn search(&self, _: &mut Disk, search: &Search) -> Result<Vec<Listing>> {
        Ok(self.entries.listings(search))
    }
}

/// Puts back the turn that an undone reset has left in another file. The transcript then begins with what the host
/// still had to write for the run before: a copy of its text, or the announcement after `sessions_send`.
fn add_turn_left_behind(disk: &mut Disk, path: &Path, transcript: &mut Transcript, reach: Reach) -> Result<()> {
    let first = transcript.messages.first().filter(|_| transcript.messages.len() >= transcript.message_count);
    if first.is_some_and(|first| first.is_copy() || first.prompt() == Some(&Prompt::Exchange))
        && let Some(other) = transcript::set_aside::left_by_undone_reset(disk, path)?
        && let Some(left) = transcript::jsonl::read(disk, &other, reach)?
    {
        // In the middle of that turn, the copy would pass for its answer.
        let has_turn = !left.messages.is_empty();
        let own = transcript.messages.drain(..).skip_while(|message| has_turn && message.is_copy());
        transcript.messages = left.messages.into_iter().chain(own).collect();
        transcript.messages.sort_by_key(|message| message.at);
        transcript.message_count += left.message_count;
        transcript.is_locked |= left.is_locked;
    }
    Ok(())
}
