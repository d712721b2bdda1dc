//! Asks the stores that can answer a search, and no others, and merges what they say.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::receipts;
use crate::disk::Disk;
use crate::engine::Question;
use crate::facts::{Listing, Receipt};
use crate::home::{Home, Layout};
use crate::key::SessionKey;
use crate::stores::tasks::cron::ANY_AGENT;
use crate::stores::tasks::{self, Ledger};
use crate::stores::{Search, acpx, registry, sessions};
use crate::time::Time;
use crate::{Error, Result};

/// How far back a parent's transcript is read for children that have left no other trace.
const RECEIPTS_KEPT: Duration = Duration::from_hours(24);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SearchQuestion {
    pub home: Arc<Home>,
    /// A key without `agent:<id>:` is looked for in each agent.
    pub search: Search,
    /// If set, other agents' stores are not read, so their failures do not matter.
    pub agent: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Found {
    /// In the order of their keys.
    pub listings: Vec<Listing>,
    /// The stores that could not be searched, so that more may exist.
    pub failures: Vec<StoreFailure>,
    pub config_error: Option<Error>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct StoreFailure {
    /// `None` for a store that all agents share.
    pub agent: Option<String>,
    pub error: Error,
}

impl Found {
    /// Fails if a store that all agents share could not be searched. One agent's damaged store spoils only its own
    /// sessions, when they are looked at.
    pub fn check_shared_stores(&self) -> Result<()> {
        let shared = self.failures.iter().find(|failure| failure.agent.is_none());
        shared.map_or(Ok(()), |failure| Err(failure.error.clone()))
    }
}

impl Question for SearchQuestion {
    type Answer = Found;

    fn ask(&self, disk: &mut Disk) -> Result<Found> {
        let layout = Layout::read(disk, &self.home);
        let mut searcher =
            Searcher { layout: &layout, question: self, by_key: HashMap::default(), failures: Vec::new() };
        match self.search {
            Search::All | Search::Prompted(_) | Search::Recent(_) => disk.scanning(|disk| searcher.run(disk))?,
            _ => searcher.run(disk)?,
        }
        let Searcher { by_key, failures, .. } = searcher;
        if by_key.is_empty() {
            self.home.check_state_dir()?;
        }
        let mut listings: Vec<_> = by_key.into_values().collect();
        listings.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Ok(Found { listings, failures, config_error: layout.config_error })
    }
}

struct Searcher<'a> {
    layout: &'a Layout<'a>,
    question: &'a SearchQuestion,
    /// By the key in lower case, which is how newer acpx plugins write it.
    by_key: HashMap<String, Listing>,
    failures: Vec<StoreFailure>,
}

impl Searcher<'_> {
    fn run(&mut self, disk: &mut Disk) -> Result<()> {
        let (layout, search) = (self.layout, &self.question.search);
        if let Some(registry) = registry::open(disk, layout)? {
            self.add(None, registry.search(disk, search));
        }
        let is_exact = matches!(search, Search::Key(_) | Search::Run(_));
        if is_exact && !self.by_key.is_empty() {
            return Ok(());
        }
        let mut has_live_ledger = false;
        if let Some(ledger) = tasks::open(disk, layout)? {
            let listings = self.search_ledger(disk, &ledger);
            has_live_ledger = listings.iter().flatten().any(|listing| listing.active_at > Time::now() - RECEIPTS_KEPT);
            self.add(None, listings);
        }
        if let (Search::ChildrenOf(parent, _), false) = (search, has_live_ledger) {
            self.add_spawns_noted_by(disk, parent);
        }
        for agent in self.agents(disk)? {
            if let Err(error) = self.search_agent(disk, &agent) {
                self.add(Some(agent), Err(error));
            }
        }
        if !is_exact || self.by_key.is_empty() {
            let records = acpx::search(disk, layout, search);
            let is_unknown = |record: &Listing| !self.by_key.contains_key(&record.key.to_lowercase());
            self.add(None, records.map(|records| records.into_iter().filter(is_unknown).collect()));
        }
        Ok(())
    }

    fn agents(&self, disk: &mut Disk) -> Result<Vec<String>> {
        let of_keys = |keys: &mut dyn Iterator<Item = &SessionKey>| {
            let agents: HashSet<_> = keys.filter_map(|key| key.agent().map(str::to_lowercase)).collect();
            Ok(agents.into_iter().collect())
        };
        match (&self.question.search, &self.question.agent) {
            (Search::Run(_), _) => Ok(Vec::new()),
            (Search::ChildrenOf(parent, Some(_)), _) => {
                of_keys(&mut self.by_key.values().map(|child| &child.key).chain([parent]))
            }
            (Search::Key(key), _) if key.agent().is_some() => of_keys(&mut [key].into_iter()),
            (_, Some(agent)) => Ok(vec![agent.clone()]),
            (_, None) => self.layout.agents(disk),
        }
    }

    fn search_agent(&mut self, disk: &mut Disk, agent: &str) -> Result<()> {
        let search = match &self.question.search {
            Search::Key(bare) if bare.agent().is_none() => {
                &Search::Key(format!("agent:{agent}:{bare}").as_str().into())
            }
            search => search,
        };
        for store in sessions::open(disk, self.layout, agent)? {
            let listings = store.search(disk, search)?;
            // One scan finds the archives of all the children that have no entry any more.
            if matches!(search, Search::ChildrenOf(_, None)) {
                let with_entry: HashSet<_> = listings.iter().map(|listing| &listing.key).collect();
                let deleted = self
                    .by_key
                    .values()
                    .filter(|child| child.key.agent() == Some(agent) && !with_entry.contains(&child.key));
                for (key, id) in deleted
                    .map(Listing::spawned_at)
                    .min()
                    .map_or(Ok(Vec::new()), |since| store.archives(disk, since))?
                {
                    self.by_key.entry(key.to_lowercase()).and_modify(|child| child.archive = Some(id));
                }
            }
            self.add(None, Ok(listings));
        }
        Ok(())
    }

    fn search_ledger(&self, disk: &mut Disk, ledger: &Ledger) -> Result<Vec<Listing>> {
        let search = &self.question.search;
        let cron_run = match search {
            Search::Run(id) => id.cron_job().map(|(job, at)| (job, None, Some(at))),
            Search::Key(key) => key.cron_job().map(|(job, session_id)| (job, session_id, None)),
            _ => None,
        };
        let Some((job, session_id, since)) = cron_run else {
            let listings = ledger.search(disk, search)?;
            return listings.into_iter().map(|listing| self.with_agent(disk, listing)).collect();
        };
        let mut listings = Vec::new();
        for (mut listing, row) in ledger.of_cron_job(disk, self.layout, job, session_id, since)? {
            listing = self.with_agent(disk, listing)?;
            if let Some(session_id) = session_id {
                if row.session_id.as_deref() != Some(session_id) {
                    continue;
                }
                listing.key = format!("{}:run:{session_id}", listing.key).as_str().into();
            }
            listings.push(listing);
        }
        Ok(listings)
    }

    /// Up to 2026.7 the rows of a job that names no agent do not say which one ran it.
    fn with_agent(&self, disk: &mut Disk, listing: Listing) -> Result<Listing> {
        if listing.key.agent() != Some(ANY_AGENT) {
            return Ok(listing);
        }
        let in_agent = |agent: &str| SessionKey::from(&*format!("agent:{agent}:{}", listing.key.bare()));
        let agents = self.layout.agents(disk)?;
        let has_entry = |agent: &String| {
            let found = sessions::open(disk, self.layout, agent)
                .and_then(|stores| sessions::find(disk, &stores, &in_agent(agent)));
            matches!(found, Ok(Some(_)))
        };
        let agent = agents.into_iter().find(has_entry);
        Ok(Listing { key: in_agent(agent.as_deref().unwrap_or("main")), ..listing })
    }

    /// From 2026.9.7 a child that was deleted as it ended leaves only its archive, and its parent's receipt.
    fn add_spawns_noted_by(&mut self, disk: &mut Disk, parent: &SessionKey) {
        for (at, receipt) in receipts::read(disk, self.layout, parent, Time::now() - RECEIPTS_KEPT).unwrap_or_default()
        {
            if let Receipt::Spawn(key, id) = receipt {
                let child = Listing { parent: Some(parent.clone()), runs: vec![(id, at)], ..Listing::new(key, at) };
                self.by_key.entry(child.key.to_lowercase()).or_insert(child);
            }
        }
    }

    fn add(&mut self, agent: Option<String>, listings: Result<Vec<Listing>>) {
        let listings = listings.unwrap_or_else(|error| {
            self.failures.push(StoreFailure { agent, error });
            Vec::new()
        });
        for listing in listings {
            match self.by_key.entry(listing.key.to_lowercase()) {
                Entry::Occupied(mut known) => known.get_mut().merge(listing),
                Entry::Vacant(vacant) => drop(vacant.insert(listing)),
            }
        }
    }
}
