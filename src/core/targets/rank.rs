//! How well a session fits a target.

use super::{Target, undecorated};
use crate::facts::Listing;
use crate::key::SessionKey;
use crate::runs::Which;

/// This much of a child's random id cannot be guessed, nor be the name of a session to come.
pub const ID_CHARS: usize = 8;

/// Best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Key,
    Run,
    BareKey,
    Label,
    Fragment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// Any part of a key may match.
    Lenient,
    /// The target may name a session to come, so another that merely contains it is no match.
    MayNotExistYet,
    /// Only what a caller cannot guess matches: a whole key, a run id, or enough of a child's id.
    Unguessable,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Match {
    pub listing: Listing,
    pub rank: Rank,
    /// `None` unless the target names one run.
    pub which: Option<Which>,
}

impl Target {
    pub fn matches(&self, listings: &[Listing], strictness: Strictness) -> Vec<Match> {
        let cron_request = self.cron_request();
        let fit = |listing: &Listing| {
            // Up to 2026.7 the id from `cron.run` is recorded only at the run's end.
            let requested = cron_request.as_ref().filter(|(job, _)| listing.key.cron_job() == Some((job, None)));
            let which = self.run_in(listing).or(requested.map(|(_, at)| Which::After(*at)));
            let rank = if which.is_some() { Rank::Run } else { self.rank_by_name(listing, strictness)? };
            Some(Match { listing: listing.clone(), rank, which: which.or(self.turn.map(Which::At)) })
        };
        listings.iter().filter_map(fit).collect()
    }

    /// A run id is unique, so it needs no agent.
    fn run_in(&self, listing: &Listing) -> Option<Which> {
        let runs = listing.runs.iter().filter(|(id, _)| id.eq_ignore_ascii_case(&self.text));
        runs.min_by_key(|(_, since)| *since).map(|(id, since)| Which::Id(id.clone(), *since))
    }

    fn rank_by_name(&self, listing: &Listing, strictness: Strictness) -> Option<Rank> {
        let lowered = (!is_lower_ascii(&listing.key)).then(|| SessionKey::from(&*listing.key.to_lowercase()));
        let key = lowered.as_ref().unwrap_or(&listing.key);
        let takes_names = strictness != Strictness::Unguessable;
        let is_label = |label: &String| {
            let label = undecorated(label).0;
            if label.is_ascii() {
                label.eq_ignore_ascii_case(&self.lowercase)
            } else {
                label.to_lowercase() == self.lowercase
            }
        };
        let is_in_key = key.contains(&self.lowercase);
        if is_in_key && **key == *self.lowercase {
            Some(Rank::Key)
        } else if self.agent.is_some() && self.agent.as_deref() != key.agent() {
            None
        } else if takes_names && is_in_key && key.bare() == self.lowercase {
            Some(Rank::BareKey)
        } else if takes_names && listing.names.iter().any(is_label) {
            Some(Rank::Label)
        } else {
            (is_in_key && self.is_fragment_of(key, strictness)).then_some(Rank::Fragment)
        }
    }

    fn is_fragment_of(&self, key: &SessionKey, strictness: Strictness) -> bool {
        let Some(start) = key.rfind(&self.lowercase) else { return false };
        let end = start + self.lowercase.len();
        let id_chars = key.child_id().map_or(0, |id| end.saturating_sub(start.max(key.len() - id.len())));
        match strictness {
            Strictness::Unguessable => id_chars >= ID_CHARS,
            Strictness::MayNotExistYet => id_chars >= ID_CHARS || self.is_cut,
            Strictness::Lenient if self.is_cut || !self.lowercase.contains(':') => true,
            // `cron:job-1` is a name of its own, and no fragment of `cron:job-10`.
            Strictness::Lenient => {
                let ends_whole = end == key.len() || self.lowercase.ends_with(':') || key[end..].starts_with(':');
                (ends_whole || id_chars > 0) && (start == 0 || !self.has_agent_prefix())
            }
        }
    }
}

/// Spares most keys a copy, as each target is tried on every key of a scan. With no early exit, the loop is vectorised.
fn is_lower_ascii(text: &str) -> bool {
    text.bytes().fold(true, |is_lower, byte| is_lower & byte.is_ascii() & !byte.is_ascii_uppercase())
}
