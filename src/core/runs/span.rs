//! Places turns in time, for the records that name no run.

use std::time::Duration;

use super::Run;
use crate::facts::{Facts, Message, Stop};
use crate::time::Time;

/// For a message that is written after its turn's end. The longest lag seen under load was 5 s.
const WRITTEN_WITHIN: Duration = Duration::from_secs(15);

/// Whether a turn that first shows at `start` can be the one that ended at `end`.
pub fn is_by(turn: &Run, start: Time, end: Time, facts: &Facts) -> bool {
    let is_ending =
        |message: &Message| matches!(message.stop(), Some(Stop::Error(_) | Stop::Failure(_) | Stop::Aborted(_)));
    // 2026.5 writes all of an ACP or CLI turn after its end. Any release can write an error or an abort late.
    let is_written_late = facts.key.is_acp()
        || matches!(&turn.messages[..], [_, reply] if reply.is_copy())
        || (facts.transcript.message_count == 1 && turn.has_its_prompt())
        || (!turn.messages.is_empty() && turn.messages.iter().all(is_ending));
    let next_start = facts.lifecycle().and_then(|lifecycle| lifecycle.started_at).filter(|next| *next > end);
    start <= end || (is_written_late && start <= end + WRITTEN_WITHIN && next_start.is_none_or(|next| start < next))
}

/// Puts a turn in its place, and gives that.
pub fn insert(turns: &mut Vec<Run>, turn: Run) -> usize {
    let index = turns.iter().rposition(|other| other.started_at() <= turn.started_at()).map_or(0, |before| before + 1);
    turns.insert(index, turn);
    index
}
