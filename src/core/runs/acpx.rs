//! Gives each turn of an ACP session its part of an acpx record.

use super::Run;
use crate::facts::{AcpxRecord, Facts};
use crate::time::Time;

pub fn attach(turns: &mut Vec<Run>, facts: &Facts) {
    if !facts.is_known_to_host() {
        let Some(record) = facts.records.last() else { return };
        // A record in its short form has only an end.
        let accepted_at = record.prompted_at.or_else(|| record.closed_at.as_deref().and_then(Time::parse));
        turns.push(Run { accepted_at, record: Some(record.clone()), ..Run::default() });
        return;
    }
    for record in facts.records.iter().filter(|record| record.message_count > 0) {
        let named = turns.iter().rposition(|turn| record.run_id.as_ref().is_some_and(|id| turn.ids.contains(id)));
        let Some(last) = named.or_else(|| {
            turns.iter().rposition(|turn| record.prompted_at.is_none() || turn.started_at() <= record.prompted_at)
        }) else {
            continue;
        };
        if named.is_none() && turns[last].ended_at().is_some_and(|ended| record.prompted_at > Some(ended)) {
            continue;
        }
        // A persistent session keeps all of its turns in one record.
        let count = record.turns.len().max(1);
        for (back, turn) in turns[..=last].iter_mut().rev().take(count).enumerate() {
            let mut own = AcpxRecord::clone(record);
            own.turns = record.turns.get(count - 1 - back).cloned().into_iter().collect();
            own.usage = own.usage.filter(|_| back == 0);
            turn.record = Some(own.into());
        }
    }
}
