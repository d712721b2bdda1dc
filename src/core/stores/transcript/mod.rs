//! Transcripts, read from the end and only as far back as needed.

pub mod archive;
mod event;
pub mod jsonl;
mod receipt;
pub mod set_aside;
pub mod table;
mod tail;
pub mod trace;
mod visible;

pub use self::event::PROMPT_KEY_SUFFIX;
pub use self::tail::Reach;
use self::tail::Tail;
use crate::facts::Answer;

/// The host marks a copy of an answer that it has cut: one way up to 2026.7, and another since.
pub fn answer_from_copy(text: &str) -> Answer {
    let is_cut = text.contains("...(truncated)...") || text.contains("[truncated:") || text.ends_with('…');
    Answer::new(visible::text(text).into(), is_cut)
}
