//! Takes out of a reply what its caller must not see. This comes before any cut, as half a secret is not recognised.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use foldhash::quality::FixedState;

use super::Host;
use super::draft::Draft;
use crate::Result;

/// A text this long takes several pages.
const LONG_BYTES: usize = 64 << 10;

/// The hash of the last long text, and what masking made of it, so that its later pages needn't mask it all again.
static LAST_LONG: Mutex<Option<(u64, Option<String>)>> = Mutex::new(None);

pub async fn secrets(draft: &mut Draft, host: &dyn Host, is_later_page: bool) -> Result<()> {
    let last_long = || LAST_LONG.lock().unwrap_or_else(PoisonError::into_inner);
    let mut asked = Vec::new();
    for text in draft.strings() {
        let hash = (text.len() >= LONG_BYTES).then(|| FixedState::default().hash_one(&*text));
        match &*last_long() {
            Some((known, masked)) if is_later_page && hash == Some(*known) => {
                if let Some(masked) = masked {
                    text.clone_from(masked);
                }
            }
            _ => asked.push((text, hash)),
        }
    }
    let changes = host.redact(asked.iter().map(|(text, _)| text.as_str()).collect()).await?;
    for ((text, hash), masked) in asked.into_iter().zip(changes) {
        if let Some(hash) = hash {
            *last_long() = Some((hash, masked.clone()));
        }
        if let Some(masked) = masked {
            *text = masked;
        }
    }
    Ok(())
}

/// An error names the store that it is about, which may be that of an agent that the caller can't see.
pub fn other_agents(message: &str, own_agent: &str, known: &[&str]) -> String {
    let mut after_agents = false;
    let mut is_first = true;
    let hide = |part: &str| {
        let name = part.split(['/', '\\', ':', ' ']).next().unwrap_or_default();
        // An agent's workspace is named after it by default.
        let id = name.strip_prefix("workspace-").unwrap_or(name);
        let is_agent = after_agents || (!is_first && known.iter().any(|known| id.split('.').next() == Some(known)));
        (after_agents, is_first) = (matches!(part, "agents/" | "agents\\"), false);
        if is_agent && id != own_agent { format!("…{}", &part[name.len()..]) } else { part.into() }
    };
    message.split_inclusive(['/', '\\']).map(hide).collect()
}

#[test]
fn a_path_names_no_other_agent() {
    let hidden = |path| other_agents(path, "main", &["main", "finance"]);
    assert_eq!(hidden("/state/workspace-finance/state/sessions"), "/state/…/state/sessions");
    assert_eq!(hidden("/state/agents/payroll/sessions"), "/state/agents/…/sessions");
    assert_eq!(hidden("/state/workspace-main/agents/main"), "/state/workspace-main/agents/main");
}
