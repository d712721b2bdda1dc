//! A folder's listing, sorted so that one key's files are found without looking at the others.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::file::{Stamp, if_present};
use super::hash;
use crate::{Error, Result};

#[derive(Default)]
pub struct Folder {
    names: BTreeMap<String, Arc<str>>,
    digest_of_all: u64,
    listed_at: Option<Stamp>,
    has_had_events: bool,
    pub was_used: bool,
}

impl Folder {
    pub fn refresh(&mut self, path: &Path, trusts_events: bool) -> Result<()> {
        self.was_used = true;
        if trusts_events && self.has_had_events {
            return Ok(());
        }
        let stamp = Stamp::of(path)?;
        if self.listed_at.zip(stamp).is_some_and(|(then, now)| then.still_holds(&now)) {
            return Ok(());
        }
        let mut listed = Self { listed_at: stamp, was_used: true, ..Self::default() };
        let entries = if stamp.is_some() { if_present(fs::read_dir(path), path)? } else { None };
        for entry in entries.into_iter().flatten() {
            let name = entry.map_err(|error| Error::unreadable(path, error))?.file_name();
            name.to_str().inspect(|name| listed.set(name, true));
        }
        *self = listed;
        Ok(())
    }

    pub fn note_event(&mut self, path: &Path) {
        if let Some(name) = path.file_name().and_then(|name| name.to_str()) {
            self.set(name, fs::symlink_metadata(path).is_ok());
            self.has_had_events = true;
        }
    }

    fn set(&mut self, raw: &str, exists: bool) {
        // The raw name keeps two spellings of one name apart.
        let sort_key = percent_decode_str(raw).decode_utf8_lossy().to_lowercase() + "/" + raw;
        let changed = if exists {
            self.names.insert(sort_key, raw.into()).is_none()
        } else {
            self.names.remove(&sort_key).is_some()
        };
        if changed {
            self.digest_of_all ^= hash(raw.as_bytes());
        }
    }

    pub fn starting_with(&self, prefix: &str) -> impl Iterator<Item = &Arc<str>> {
        let from_prefix = self.names.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from_prefix.take_while(move |(sort_key, _)| sort_key.starts_with(prefix)).map(|(_, name)| name)
    }

    pub fn containing(&self, text: &str) -> impl Iterator<Item = &Arc<str>> {
        let matching =
            self.names.iter().filter(move |(sort_key, raw)| sort_key[..sort_key.len() - raw.len() - 1].contains(text));
        matching.map(|(_, name)| name)
    }

    pub fn digest(&self, prefix: &str) -> u64 {
        if prefix.is_empty() {
            return self.digest_of_all;
        }
        self.starting_with(prefix).fold(0, |digest, name| digest ^ hash(name.as_bytes()))
    }
}
