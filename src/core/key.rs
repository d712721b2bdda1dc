//! The names of sessions and runs.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// Stands between the key and the time in the id that `RunId::of_turn` makes.
pub const TURN_MARK: &str = "@turn:";

macro_rules! name_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(transparent)]
        #[schemars(inline, description = "")]
        pub struct $name(Arc<str>);

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(&self.0)
            }
        }
    };
}

name_type! {
    /// `agent:<agent id>:<rest>`, spelled as its store spells it.
    SessionKey
}
name_type! {
    /// One run of a session. `sessions_spawn` returns the first.
    RunId
}

impl SessionKey {
    fn parts(&self) -> Option<(&str, &str)> {
        self.strip_prefix("agent:")?.split_once(':')
    }

    pub fn agent(&self) -> Option<&str> {
        self.parts().map(|(agent, _)| agent)
    }

    /// The key without its `agent:<agent id>:`.
    pub fn bare(&self) -> &str {
        self.parts().map_or(self, |(_, bare)| bare)
    }

    pub fn is_acp(&self) -> bool {
        self.bare().starts_with("acp:")
    }

    /// The job of a key that ends in `cron:<job>`, and with `:run:<session id>` after that, the session id too.
    pub fn cron_job(&self) -> Option<(&str, Option<&str>)> {
        let job = self.bare().strip_prefix("cron:")?;
        Some(job.split_once(":run:").map_or((job, None), |(job, session_id)| (job, Some(session_id))))
    }

    /// Whether this is the key of one run of a cron job.
    pub fn is_cron_run(&self) -> bool {
        self.cron_job().is_some() && self.contains(":run:")
    }

    /// The job's key for the key of one cron run, and otherwise this key.
    pub fn without_cron_run(&self) -> Self {
        self.split_once(":run:")
            .filter(|_| self.cron_job().is_some())
            .map_or_else(|| self.clone(), |(job, _)| job.into())
    }

    /// The UUID of a key that ends in `acp:<uuid>` or `subagent:<uuid>`.
    pub fn child_id(&self) -> Option<&str> {
        let mut segments = self.rsplit(':');
        let id = segments.next()?;
        (is_uuid(id) && matches!(segments.next()?, "acp" | "subagent")).then_some(id)
    }
}

pub fn is_uuid(text: &str) -> bool {
    text.len() == 36 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

impl RunId {
    /// The name of a run that has no id of its own: its key, and the time of one of its messages.
    pub fn of_turn(key: &SessionKey, at: Time) -> Self {
        Self(format!("{key}{TURN_MARK}{}", at.0).into())
    }

    /// Whether this is the id of a turn in which the host tells a session of its child's end.
    pub fn is_announce(&self) -> bool {
        self.starts_with("announce:")
    }

    /// The job of a cron run's id: `cron:<job>:<time>…` in its task row, or `manual:<job>:<time>:<n>` from `cron.run`.
    pub fn cron_job(&self) -> Option<(&str, Time)> {
        let mut segments = self.strip_prefix("cron:").or_else(|| self.strip_prefix("manual:"))?.split(':');
        Some((segments.next()?, Time(segments.next()?.parse().ok()?)))
    }
}
