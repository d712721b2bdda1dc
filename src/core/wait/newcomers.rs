//! The children that a parent spawns from some time on, which join a wait while it lasts.

use foldhash::HashSet;

use super::{Call, Subject, read};
use crate::Result;
use crate::facts::Listing;
use crate::key::SessionKey;
use crate::look::{RunAddress, SearchQuestion};
use crate::runs::Which;
use crate::stores::Search;
use crate::time::Time;

pub struct Newcomers {
    question: SearchQuestion,
    after: Time,
    known: HashSet<SessionKey>,
}

impl Newcomers {
    pub fn new(call: &Call, parent: SessionKey, after: Time) -> Self {
        let question = read::search(call, Search::ChildrenOf(parent, Some(after)), None);
        Self { question, after, known: HashSet::default() }
    }

    pub async fn now(&mut self, call: &Call) -> Result<Vec<Subject>> {
        Ok(self.among(&read::sessions(call, &self.question).await?.listings))
    }

    /// Waits until there is one. None is lost if this is dropped meanwhile.
    pub async fn next(&mut self, call: &Call) -> Result<Vec<Subject>> {
        let mut found = read::sessions(call, &self.question).await?;
        loop {
            let newcomers = self.among(&found.listings);
            if !newcomers.is_empty() {
                return Ok(newcomers);
            }
            found = read::next(call, &self.question, &found).await?;
        }
    }

    /// Those that have not been given before, oldest first.
    pub fn among(&mut self, children: &[Listing]) -> Vec<Subject> {
        let is_new = |child: &&Listing| child.was_spawned_from(self.after) && self.known.insert(child.key.clone());
        let mut new: Vec<_> = children.iter().filter(is_new).cloned().collect();
        new.sort_by_key(Listing::spawned_at);
        new.into_iter().map(|child| Subject::Known(RunAddress::of(child, Which::Newest))).collect()
    }
}
