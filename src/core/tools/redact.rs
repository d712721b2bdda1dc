//! Has the host mask the secrets in a reply. This comes before any cut, as half a secret is not recognised.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use foldhash::quality::FixedState;

use super::call_site::Host;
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
