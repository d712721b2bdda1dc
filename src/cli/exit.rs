//! What the exit code says.

use sessions_wait_core::Error;
use sessions_wait_core::facts::Outcome;
use sessions_wait_core::report::{GroupStatus, Reply, Report};

/// A group exits with the first of these that applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Usage,
    Unreadable,
    NotFound,
    Failed,
    Unfinished,
    Unknown,
    Ok,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Ok => 0,
            Self::Failed => 1,
            Self::Usage => 2,
            Self::NotFound => 3,
            Self::Unknown => 4,
            Self::Unreadable => 5,
            Self::Unfinished => 124,
        }
    }

    pub fn of_error(error: &Error) -> Self {
        if error.is_misuse() { Self::Usage } else { Self::Unreadable }
    }

    pub fn of_reply(reply: &Reply) -> Self {
        let condition_was_met = matches!(reply, Reply::Group(group) if group.status == GroupStatus::Closed);
        let exits = reply.reports().iter().map(Self::of_report);
        // A group can be unfinished although none of its members is: a run is yet to start, or an announce to come.
        let of_group = if matches!(reply, Reply::Group(_)) && !condition_was_met { Self::Unfinished } else { Self::Ok };
        exits.filter(|exit| !(condition_was_met && *exit == Self::Unfinished)).fold(of_group, Self::min)
    }

    pub fn of_report(report: &Report) -> Self {
        match report {
            Report::Closed(closed) if closed.outcome == Outcome::Ok => Self::Ok,
            Report::Closed(closed) if closed.outcome == Outcome::Unknown => Self::Unknown,
            Report::Closed(_) => Self::Failed,
            Report::Timeout { .. } | Report::Running(_) => Self::Unfinished,
            Report::NotFound { .. } | Report::Ambiguous { .. } => Self::NotFound,
            Report::Error { .. } => Self::Unreadable,
        }
    }
}
