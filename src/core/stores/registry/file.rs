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
use crate::facts::{Listing, Run};
use crate::key::{RunId, SessionKey};
use crate::stores::Search;
use crate::time::Time;
use crate::{Error, Result};

pub struct RunsFile {
    path: PathBuf,
    index: Rc<Index>,
}

#[derive(Default)]
struct Index {
    /// Newest first.
    records: Vec<(Listing, Result<Run, String>)>,
    by_key: HashMap<SessionKey, Vec<usize>>,
    by_parent: HashMap<SessionKey, Vec<usize>>,
    by_run: HashMap<RunId, Vec<usize>>,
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
        let index = disk.parsed(&path, |bytes| Index::parse(&path, &json::text(&bytes)))?;
        Ok(index.map(|index| Self { path, index }))
    }

    fn at<'a>(&'a self, positions: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a (Listing, Result<Run, String>)> {
        positions.into_iter().flatten().map(|position| &self.index.records[*position])
    }
}

impl Index {
    fn parse(path: &Path, text: &str) -> Result<Self> {
        let document: Document = json::object(text).map_err(|error| Error::unreadable(path, error))?;
        let runs = document.runs.ok_or_else(|| Error::unknown_shape(path, "it has no object \"runs\""))?;
        let mut index = Self { records: runs.into_iter().filter_map(record).collect(), ..Self::default() };
        index.records.sort_by_cached_key(|(listing, _)| Reverse((listing.began_at, listing.runs.clone())));
        for (position, (listing, _)) in index.records.iter().enumerate() {
            index.by_key.entry(listing.key.clone()).or_default().push(position);
            if let Some(parent) = &listing.parent {
                index.by_parent.entry(parent.clone()).or_default().push(position);
            }
            for (id, _) in &listing.runs {
                index.by_run.entry(id.clone()).or_default().push(position);
            }
        }
        Ok(index)
    }
}

fn record((id, text): (RunId, &RawValue)) -> Option<(Listing, Result<Run, String>)> {
    let head: Head = json::object(text.get()).ok()?;
    let created_at = head.created_at.and_then(json::as_form).unwrap_or(Time(0));
    let identity = Identity { id, key: head.child_session_key, parent: head.requester_session_key, created_at };
    let mut listing = identity.listing(None, None);
    let run = payload::parse(identity, text.get());
    if let Ok(run) = &run {
        listing.label.clone_from(&run.label);
        listing.runs.extend(run.spawn_id.clone().map(|id| (id, run.spawned_at)));
    }
    Some((listing, run))
}

impl Registry for RunsFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn runs(&self, _: &mut Disk, key: &SessionKey) -> Result<Vec<Run>> {
        readable(&self.path, key, self.at(self.index.by_key.get(key)).map(|(_, run)| run.clone()))
    }

    fn children(&self, _: &mut Disk, parent: &SessionKey) -> Result<Vec<Run>> {
        Ok(self.at(self.index.by_parent.get(parent)).filter_map(|(_, run)| run.clone().ok()).collect())
    }

    fn search(&self, _: &mut Disk, search: &Search) -> Result<Vec<Listing>> {
        let positions = match search {
            Search::Key(key) => self.index.by_key.get(key),
            Search::Run(id) => self.index.by_run.get(id),
            Search::ChildrenOf(parent) => self.index.by_parent.get(parent),
            Search::Text(_) | Search::All => {
                let listings = self.index.records.iter().map(|(listing, _)| listing);
                return Ok(listings.filter(|listing| search.admits(listing)).cloned().collect());
            }
        };
        Ok(self.at(positions).map(|(listing, _)| listing.clone()).collect())
    }
}
