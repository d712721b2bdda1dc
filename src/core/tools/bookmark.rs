//! Keeps a long answer while its caller pages through it, so that it is not read and masked again for each page.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::draft::Draft;
use crate::Result;
use crate::key::SessionKey;

/// A shorter answer has too few pages to be worth keeping.
const LONG_BYTES: usize = 64 << 10;
/// The latest answer is kept whatever its size, and those before it while all fit in this.
const KEPT_BYTES: usize = 16 << 20;
/// Then the caller's right to see the answer is checked again, and so are the host's rules for masking.
const KEPT_FOR: Duration = Duration::from_mins(2);

/// The newest first.
static KEPT: Mutex<Vec<Kept>> = Mutex::new(Vec::new());

struct Kept {
    bookmark: Bookmark,
    draft: Arc<Draft>,
    bytes: usize,
    read_at: Instant,
}

/// What the calls for the pages of one answer have in common.
#[derive(PartialEq)]
pub struct Bookmark {
    /// The state folder, and the session that is calling if there is one.
    reader: (PathBuf, Option<SessionKey>),
    arguments: Value,
}

impl Bookmark {
    pub fn new(state_dir: PathBuf, caller: Option<SessionKey>, mut arguments: Value) -> Self {
        arguments.as_object_mut().map(|arguments| arguments.shift_remove("result_offset"));
        Self { reader: (state_dir, caller), arguments }
    }

    /// What is kept for a later page, and otherwise what `read` gives.
    pub async fn open(self, offset: usize, read: impl Future<Output = Result<Draft>>) -> Result<Arc<Draft>> {
        if offset == 0 {
            let draft = read.await?;
            // This reply may begin a newer answer, which the same target will then mean.
            kept().retain(|kept| kept.bookmark.reader != self.reader);
            return Ok(draft.into());
        }
        if let Some(kept) = kept().iter().find(|kept| kept.bookmark == self) {
            return Ok(kept.draft.clone());
        }
        let mut draft = read.await?;
        let bytes = draft.strings().iter().map(|text| text.len()).sum();
        let draft = Arc::new(draft);
        if bytes >= LONG_BYTES && draft.entries.iter().all(|entry| entry.fields.contains_key("outcome")) {
            keep(Kept { bookmark: self, draft: draft.clone(), bytes, read_at: Instant::now() });
        }
        Ok(draft)
    }
}

fn kept() -> MutexGuard<'static, Vec<Kept>> {
    let mut all = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    all.retain(|kept| kept.read_at.elapsed() < KEPT_FOR);
    all
}

fn keep(newest: Kept) {
    let (mut all, mut bytes) = (kept(), newest.bytes);
    all.retain(|older| {
        bytes += older.bytes;
        bytes <= KEPT_BYTES
    });
    all.insert(0, newest);
}
