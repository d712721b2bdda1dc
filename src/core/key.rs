//! The names of sessions and runs.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

macro_rules! name_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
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

    /// The UUID of a key that ends in `acp:<uuid>` or `subagent:<uuid>`.
    pub fn child_id(&self) -> Option<&str> {
        let mut segments = self.rsplit(':');
        let id = segments.next()?;
        let is_uuid = id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        (is_uuid && matches!(segments.next()?, "acp" | "subagent")).then_some(id)
    }
}
