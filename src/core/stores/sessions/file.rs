//! `agents/<id>/sessions/sessions.json`, with the transcripts beside it: up to 2026.7.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::value::RawValue;

use super::{Entry, Sessions, entry};
use crate::disk::{Disk, json};
use crate::facts::{Facts, Listing, Transcript};
use crate::key::SessionKey;
use crate::stores::Search;
use crate::stores::catalog::Catalog;
use crate::stores::transcript::{self, Reach};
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
        // Only the name counts: the recorded folder may be a container's.
        let recorded = entry.session_file.as_deref().and_then(|path| path.rsplit(['/', '\\']).next());
        let derived = entry.session_id.as_ref().map(|id| format!("{id}.jsonl"));
        for name in recorded.into_iter().chain(derived.as_deref()).filter(|name| !name.contains(['/', '\\'])) {
            if let Some(transcript) = transcript::jsonl::read(disk, &self.path.with_file_name(name), reach)? {
                return Ok(transcript);
            }
        }
        Ok(Transcript::default())
    }

    fn archive(&self, disk: &mut Disk, facts: &Facts, reach: Reach) -> Result<Option<Transcript>> {
        transcript::archive::in_folder(disk, self.path.parent().unwrap_or(&self.path), &facts.tasks, reach)
    }

    fn search(&self, _: &mut Disk, search: &Search) -> Result<Vec<Listing>> {
        Ok(self.entries.listings(search))
    }
}
