//! From a target to the one session that it means, or to why there is none.

use std::sync::Arc;

use futures_util::future::join_all;

use super::{Access, Call};
use crate::Result;
use crate::engine::Reading;
use crate::facts::Listing;
use crate::report::Report;
use crate::stores::{Search, SearchQuestion};
use crate::target::{Match, Rank, Target};
use crate::verdict::State;

const CANDIDATES: usize = 20;

pub enum Resolution {
    One(Match),
    Ambiguous(Report),
    /// With the search whose answer will change if the session appears.
    Nothing(SearchQuestion, Arc<Reading<SearchQuestion>>),
}

impl Call {
    pub(super) fn search(&self, search: Search, agent: Option<String>) -> SearchQuestion {
        SearchQuestion { home: self.home.clone(), search, agent }
    }

    pub(super) async fn resolve(&self, target: &Target, may_yet_appear: bool) -> Result<Resolution> {
        let mut searches = target.searches().into_iter().peekable();
        loop {
            let question = self.search(searches.next().unwrap_or(Search::All), target.agent.clone());
            let reading = self.read(&question).await;
            let found = reading.answer.as_ref().map_err(Clone::clone)?;
            let matches = target.matches(&found.listings, self.strictness(may_yet_appear));
            // A caller that has an ancestor's whole key learns nothing from being refused.
            if let Some(exact) = matches.iter().find(|found| found.rank == Rank::Key) {
                self.refuse_deadlock(&exact.listing).await?;
            }
            let mut matches = self.visible(matches).await?;
            let best = matches.iter().map(|found| found.rank).min();
            matches.retain(|found| Some(found.rank) == best);
            // A store that could not be searched may hold a better match, or an equal one.
            if let Some(trouble) = found.trouble.as_ref().filter(|_| best.is_none_or(|rank| rank > Rank::Run)) {
                return Err(trouble.clone());
            }
            if best.is_some() {
                return self.choose(target, matches).await;
            }
            if searches.peek().is_none() {
                return found.config_error.clone().map_or(Ok(Resolution::Nothing(question, reading.clone())), Err);
            }
        }
    }

    async fn choose(&self, target: &Target, mut matches: Vec<Match>) -> Result<Resolution> {
        if matches.len() > 1
            && matches[0].rank == Rank::Label
            && matches.iter().any(|found| self.is_own_child(&found.listing))
        {
            matches.retain(|found| self.is_own_child(&found.listing));
            matches = self.bearers_of_reused_label(matches).await?;
        }
        if matches.len() == 1 {
            self.refuse_deadlock(&matches[0].listing).await?;
            return Ok(Resolution::One(matches.remove(0)));
        }
        matches.sort_by_key(|found| std::cmp::Reverse(found.listing.began_at));
        let may_tell = !matches!(self.access, Access::Spawned);
        let how_many = if may_tell { matches.len().to_string() } else { "Several".into() };
        Ok(Resolution::Ambiguous(Report::Ambiguous {
            session_key: target.text.clone(),
            candidates: may_tell.then(|| matches.into_iter().take(CANDIDATES).map(|found| found.listing.key).collect()),
            hint: Some(format!("{how_many} sessions match: pass a full session key or a run id.")),
        }))
    }

    /// The unfinished ones or, if there are none, the newest.
    async fn bearers_of_reused_label(&self, children: Vec<Match>) -> Result<Vec<Match>> {
        let looks = join_all(children.iter().map(|child| self.look_once(&child.listing))).await;
        let (mut unfinished, mut finished) = (Vec::new(), Vec::new());
        for (child, look) in children.into_iter().zip(looks) {
            match look? {
                Some((verdict, _)) if matches!(verdict.state, State::Unfinished { .. }) => unfinished.push(child),
                _ => finished.push(child),
            }
        }
        let began = |listing: &Listing| listing.runs.first().map_or(listing.began_at, |(_, at)| *at);
        let newest = finished.iter().map(|child| began(&child.listing)).max();
        finished.retain(|child| Some(began(&child.listing)) == newest);
        Ok(if unfinished.is_empty() { finished } else { unfinished })
    }

    pub(super) fn not_found(&self, target: &Target) -> Report {
        let folder = self.home.state_dir.display();
        let hint = match target.without_doubled_prefix() {
            Some(meant) => format!("The key has its agent prefix doubled, and is not in {folder}: try {meant}."),
            None => {
                format!("Nothing in {folder} matches: pass the childSessionKey or runId that sessions_spawn returned.")
            }
        };
        Report::NotFound { session_key: target.text.clone(), files_found: 0, hint: Some(hint) }
    }
}
