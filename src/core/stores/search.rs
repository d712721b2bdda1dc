//! Finds sessions in every store. A search may find too much: `target` decides what matches.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{acpx, registry, sessions, tasks};
use crate::disk::Disk;
use crate::disk::sqlite::Cell;
use crate::engine::Question;
use crate::facts::Listing;
use crate::home::{Home, Layout};
use crate::key::{RunId, SessionKey};
use crate::{Error, Result};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Search {
    Key(SessionKey),
    /// By index only. `Text` also finds the ids that stores keep inside their JSON.
    Run(RunId),
    /// Lower-case text that is part of a key or a label, or a whole run id.
    Text(String),
    ChildrenOf(SessionKey),
    All,
}

impl Search {
    pub(super) fn params(&self) -> Vec<Cell> {
        match self {
            Self::Key(key) | Self::ChildrenOf(key) => vec![Cell::from(&**key)],
            Self::Run(id) => vec![Cell::from(&**id)],
            Self::Text(text) => vec![Cell::from(&**text)],
            Self::All => Vec::new(),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SearchQuestion {
    pub home: Arc<Home>,
    pub search: Search,
    /// Spares other agents' stores, whose troubles then do not matter.
    pub agent: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Found {
    pub listings: Vec<Listing>,
    /// A store that could not be searched, so that more may exist.
    pub trouble: Option<Error>,
    pub config_error: Option<Error>,
}

impl Question for SearchQuestion {
    type Answer = Found;

    fn ask(&self, disk: &mut Disk) -> Result<Found> {
        let layout = Layout::read(disk, &self.home);
        let mut all = Merged::default();
        match self.search {
            Search::Text(_) | Search::All => disk.scanning(|disk| search_stores(disk, &layout, self, &mut all))?,
            _ => search_stores(disk, &layout, self, &mut all)?,
        }
        if all.by_key.is_empty() && self.home.state_dir.is_file() {
            return Err(Error::InvalidArgument(format!(
                "The state folder {} is a file.",
                self.home.state_dir.display()
            )));
        }
        Ok(Found {
            listings: all.by_key.into_values().collect(),
            trouble: all.trouble,
            config_error: layout.config_error,
        })
    }
}

fn search_stores(disk: &mut Disk, layout: &Layout, question: &SearchQuestion, all: &mut Merged) -> Result<()> {
    let search = &question.search;
    if let Some(registry) = registry::open(disk, layout)? {
        all.add(registry.search(disk, search));
    }
    let is_exact = matches!(search, Search::Key(_) | Search::Run(_));
    if is_exact && !all.by_key.is_empty() {
        return Ok(());
    }
    if let Some(ledger) = tasks::open(disk, layout)? {
        all.add(tasks::search(disk, &ledger, search));
    }
    let agents = match search {
        Search::Run(_) => return Ok(()),
        Search::Key(key) => key.agent().map(String::from).into_iter().collect(),
        _ if let Some(agent) = &question.agent => vec![agent.clone()],
        _ => layout.agents(disk)?,
    };
    for agent in agents {
        match sessions::open(disk, layout, &agent) {
            Ok(stores) => stores.iter().for_each(|store| all.add(store.search(disk, search))),
            Err(error) => all.add(Err(error)),
        }
    }
    if !is_exact || all.by_key.is_empty() {
        all.add(acpx::search(disk, layout, search));
    }
    Ok(())
}

#[derive(Default)]
struct Merged {
    by_key: BTreeMap<String, Listing>,
    trouble: Option<Error>,
}

impl Merged {
    /// What an earlier store said stands.
    fn add(&mut self, listings: Result<Vec<Listing>>) {
        let listings = listings.unwrap_or_else(|error| {
            self.trouble.get_or_insert(error);
            Vec::new()
        });
        for new in listings {
            let Some(known) = self.by_key.get_mut(&new.key.to_lowercase()) else {
                self.by_key.insert(new.key.to_lowercase(), new);
                continue;
            };
            known.parent = known.parent.take().or(new.parent);
            known.label = known.label.take().or(new.label);
            known.began_at = known.began_at.max(new.began_at);
            known.ended_at = known.ended_at.or(new.ended_at);
            known.runs.extend(new.runs);
        }
    }
}
