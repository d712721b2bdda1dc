//! Which of a caller's children may have something new to say: those that are unfinished, or ended lately.

use std::time::Duration;

use crate::facts::Listing;
use crate::key::SessionKey;
use crate::stores::Search;
use crate::time::Time;

const NEWS_FOR: Duration = Duration::from_hours(24);

/// An end before this time is no longer news.
pub fn since() -> Time {
    Time::now() - NEWS_FOR
}

pub fn children_search(parent: &SessionKey) -> Search {
    // In whole minutes, so that the calls of one minute share the question.
    Search::ChildrenOf(parent.clone(), Some(since().whole_minute()))
}

pub fn may_have_news(child: &Listing) -> bool {
    child.is_open || child.active_at >= since()
}
