//! `subagents/runs.json`: 2026.5.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::payload::{self, Identity};
use super::{Registry, readable};
use crate::disk::{Disk, json};
use crate::facts::{Listing, RegistryRow};
use crate::key::{RunId, SessionKey};
use crate::stores::Search;
use crate::stores::catalog::Catalog;
use crate::time::Time;
use crate::{Error, Result};

pub struct RunsFile {
    path: PathBuf,
    /// Newest first.
    records: Rc<Catalog<Result<RegistryRow, String>>>,
}

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    runs: Option<HashMap<RunId, &'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    child_session_key: SessionKey,
    requester_session_key: Option<SessionKey>,
    #[serde(borrow)]
    created_at: Option<&'a RawValue>,
}

impl RunsFile {
    pub fn open(disk: &mut Disk, path: PathBuf) -> Result<Option<Self>> {
        let records = disk.parsed(&path, |bytes| {
            let text = json::text(&bytes);
            let document: Document = json::object(&text).map_err(|error| Error::unreadable(&path, error))?;
            let runs = document.runs.ok_or_else(|| Error::unknown_shape(&path, "it has no object \"runs\""))?;
            let mut records: Vec<_> = runs.into_iter().filter_map(record).collect();
            records.sort_by_cached_key(|(listing, _)| Reverse(listing.runs.first().map(|(id, at)| (*at, id.clone()))));
            Ok(Catalog::new(records))
        })?;
        Ok(records.map(|records| Self { path, records }))
    }
}

fn record((id, text): (RunId, &RawValue)) -> Option<(Listing, Result<RegistryRow, String>)> {
    let head: Head = json::object(text.get()).ok()?;
    let created_at = head.created_at.and_then(json::as_form).unwrap_or(Time(0));
    let identity = Identity { id, key: head.child_session_key, parent: head.requester_session_key, created_at };
    let unreadable = identity.listing();
    let row = payload::parse(identity, text.get());
    Some((row.as_ref().map_or(unreadable, payload::listing), row))
}

impl Registry for RunsFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn rows(&self, _: &mut Disk, key: &SessionKey) -> Result<Vec<RegistryRow>> {
        readable(&self.path, key, self.records.find(&Search::Key(key.clone())).cloned())
    }

    fn children(&self, _: &mut Disk, parent: &SessionKey, since: Time) -> Result<Vec<RegistryRow>> {
        Ok(self.records.find(&Search::ChildrenOf(parent.clone(), Some(since))).flatten().cloned().collect())
    }

    fn search(&self, _: &mut Disk, search: &Search) -> Result<Vec<Listing>> {
        Ok(self.records.listings(search))
    }
}
