//! Finds the descendants of some sessions, and the ends among them that the host has yet to announce.

use std::sync::Arc;

use foldhash::HashSet;

use super::{RunName, RunsQuestion, SearchQuestion};
use crate::disk::Disk;
use crate::engine::Question;
use crate::facts::{Announce, Listing, RegistryRow, Stage};
use crate::home::{Home, Layout};
use crate::key::SessionKey;
use crate::stores::{Search, registry};
use crate::time::Time;
use crate::{Error, Result, limits};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TreeQuestion {
    pub home: Arc<Home>,
    pub parents: Vec<SessionKey>,
    /// With a time, only the descendants that are open or have been active since.
    pub since: Option<Time>,
    /// Asked in the same reading, so that the answer also changes when the root has another turn.
    pub runs_of_root: Option<RunsQuestion>,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Tree {
    /// Each after its parent.
    pub descendants: Vec<Listing>,
    /// The parent that is to be told, and when its child ended.
    pub announces: Vec<(SessionKey, Time)>,
    pub runs_of_root: Vec<RunName>,
}

impl Question for TreeQuestion {
    type Answer = Tree;

    fn ask(&self, disk: &mut Disk) -> Result<Tree> {
        let (mut tree, mut parents, mut next) = (Tree::default(), self.parents.clone(), 0);
        // A cron job's children belong to the session of one of its runs.
        for job in self.parents.iter().filter(|key| matches!(key.cron_job(), Some((_, None)))) {
            parents.extend(self.search(disk, Search::Prefix(format!("{job}:run:")))?.into_iter().map(|run| run.key));
        }
        let (mut asked, mut found) = (HashSet::default(), HashSet::default());
        while let Some(parent) = parents.get(next).cloned() {
            next += 1;
            if !asked.insert(parent.clone()) {
                continue;
            }
            let children = self.search(disk, Search::ChildrenOf(parent.clone(), self.since))?;
            if let Some(since) = self.since.filter(|_| !children.is_empty()) {
                tree.announces
                    .extend(self.unannounced(disk, &parent, since)?.into_iter().map(|at| (parent.clone(), at)));
            }
            for child in children.into_iter().filter(|child| found.insert(child.key.clone())) {
                parents.push(child.key.clone());
                tree.descendants.push(child);
            }
            if found.len() > limits::TARGETS {
                return Err(Error::ArgumentLimit(format!(
                    "The tree of {} has more than the limit of 10,000 sessions. Narrow it by time.",
                    self.parents[0]
                )));
            }
        }
        tree.runs_of_root = self.runs_of_root.as_ref().map_or(Ok(Vec::new()), |runs| runs.ask(disk))?;
        Ok(tree)
    }
}

impl TreeQuestion {
    fn search(&self, disk: &mut Disk, search: Search) -> Result<Vec<Listing>> {
        let found = SearchQuestion { home: self.home.clone(), search, agent: None }.ask(disk)?;
        found.check_shared_stores()?;
        Ok(found.listings)
    }

    fn unannounced(&self, disk: &mut Disk, parent: &SessionKey, since: Time) -> Result<Vec<Time>> {
        let layout = Layout::read(disk, &self.home);
        let Some(registry) = registry::open(disk, &layout)? else { return Ok(Vec::new()) };
        let rows = registry.children(disk, parent, since)?.into_iter();
        let is_due = |row: &RegistryRow| match row.announce {
            Announce::Off => false,
            Announce::Pending if !matches!(row.stage, Stage::CleanedUp(_)) => true,
            _ => row.may_wake_parent,
        };
        Ok(rows.filter(is_due).filter_map(|row| row.end?.at).collect())
    }
}
