//! Gives each turn its records: by run id where its messages bear one, and else by time. A record that finds no
//! turn stands for one whose messages are not written yet, or were not read.

use std::time::Duration;

use super::Run;
use crate::facts::{AcpxRecord, Facts, Lifecycle, Message, Origin, Outcome, Prompt, Status, Stop, TaskKind};
use crate::key::RunId;
use crate::time::Time;

/// For a message that is written after its turn's end, as all of an ACP turn's are on 2026.5: 5 s under load.
const WRITTEN_WITHIN: Duration = Duration::from_secs(15);

pub fn attach(turns: &mut Vec<Run>, facts: &Facts) {
    let slack = if facts.key.is_acp() { WRITTEN_WITHIN } else { Duration::ZERO };
    let mut unplaced = Vec::new();
    for rows in rows_by_id(facts) {
        match turns.iter_mut().rfind(|turn| turn.ids.contains(&rows.ids[0])) {
            Some(turn) => take_rows(turn, rows),
            None => unplaced.push(rows),
        }
    }
    for index in 0..turns.len() {
        if let Some(found) = rows_by_time(&turns[index], turns.get(index + 1), &unplaced, slack) {
            take_rows(&mut turns[index], unplaced.remove(found));
        }
    }
    for rows in unplaced {
        insert(turns, rows);
    }
    if let Some(lifecycle) = facts.lifecycle() {
        attach_lifecycle(turns, lifecycle, facts, slack);
    }
    attach_acpx_records(turns, facts);
    if let (Some(session), Some(latest)) = (&facts.session, turns.iter_mut().rfind(|turn| turn.has_begun())) {
        // A turn that ended without its entry has not written its usage there either.
        latest.usage = session.usage.filter(|_| latest.lifecycle.is_some() || latest.task(TaskKind::Cron).is_some());
        latest.model.clone_from(&session.model);
    }
}

/// The rows that share a run id, as a turn without messages. Oldest first.
fn rows_by_id(facts: &Facts) -> Vec<Run> {
    fn with_id<'a>(all: &'a mut Vec<Run>, id: &RunId, at: Time) -> &'a mut Run {
        let index = all.iter().position(|rows| rows.ids[0] == *id).unwrap_or_else(|| {
            all.push(Run { ids: vec![id.clone()], ..Run::default() });
            all.len() - 1
        });
        all[index].accept_by(Some(at));
        &mut all[index]
    }
    let mut all = Vec::new();
    for task in &facts.tasks {
        let rows = with_id(&mut all, &task.run_id, task.created_at);
        rows.ids.extend(task.request_id.clone());
        rows.ids.extend(task.session_id.as_deref().map(Into::into));
        rows.lasting_id =
            Some(task.request_id.clone().filter(|id| task.run_id.ends_with(&**id)).unwrap_or(task.run_id.clone()));
        rows.tasks.push(task.clone());
        rows.tasks.sort_by_key(|task| (task.kind, task.created_at));
    }
    for row in &facts.registry {
        let rows = with_id(&mut all, &row.id, row.created_at);
        // Any other row is replaced at the session's next turn, and its id is then forgotten.
        if row.origin == Origin::Spawn {
            rows.lasting_id = Some(row.id.clone());
        }
        rows.registry = Some(row.clone());
    }
    for input in facts.session.iter().flat_map(|session| session.queue.iter().flatten()) {
        let rows = with_id(&mut all, &input.run_id, input.accepted_at);
        (rows.lasting_id, rows.queued) = (Some(input.run_id.clone()), Some(input.clone()));
    }
    all.sort_by_key(|rows| rows.accepted_at);
    all
}

fn take_rows(turn: &mut Run, rows: Run) {
    rows.ids.iter().for_each(|id| turn.add_id(id));
    turn.accept_by(rows.accepted_at);
    turn.lasting_id = rows.lasting_id.or(turn.lasting_id.take());
    turn.registry = rows.registry.or(turn.registry.take());
    turn.tasks.extend(rows.tasks);
}

/// The position of the rows whose span holds the start of this turn.
fn rows_by_time(turn: &Run, next: Option<&Run>, unplaced: &[Run], slack: Duration) -> Option<usize> {
    let Some(start) = turn.first_message_at() else {
        // Its messages have lost their bodies and times. Only the newest such messages are read, so take the newest rows.
        return unplaced.iter().rposition(|rows| rows.queued.is_none()).filter(|_| next.is_none());
    };
    // A run's error or abort can be written after its end.
    let is_ending =
        |message: &Message| matches!(message.stop(), Some(Stop::Error(_) | Stop::Failure(_) | Stop::Aborted(_)));
    let slack = if turn.messages.iter().all(is_ending) { WRITTEN_WITHIN } else { slack };
    // Rows that a crash left open are not about a turn that came after a later run's end.
    let passed = unplaced.iter().filter(|rows| end_of(rows).is_some_and(|end| end < start));
    let earliest = passed.filter_map(|rows| rows.accepted_at).max();
    let fits = |rows: &Run| {
        let is_next_turns = || {
            let next = next.filter(|next| matches!(next.opening, Some(Prompt::Fresh | Prompt::Sent(_))));
            next.is_some_and(|next| next.has_stopped() && next.last_message_at() <= end_of(rows))
        };
        let can_be_its = match rows.task(TaskKind::Cron) {
            // A cron row's id is on no message.
            Some(_) => true,
            None if !turn.ids.is_empty() || rows.queued.is_some() => false,
            None if rows.task(TaskKind::Subagent).is_some() => matches!(turn.opening, None | Some(Prompt::Fresh)),
            None => rows.registry.is_some() || !is_next_turns(),
        };
        let is_in_span = end_of(rows).map_or(rows.accepted_at >= earliest, |end| start <= end + slack);
        // The registry has only the latest row, so it can be matched by any message of a turn whose start was not read.
        let began_by =
            if rows.registry.is_some() && !turn.has_its_prompt() { turn.last_message_at() } else { Some(start) };
        can_be_its && rows.accepted_at <= began_by && is_in_span
    };
    let fitting = unplaced.iter().enumerate().filter(|(_, rows)| fits(rows));
    if turn.has_its_prompt() {
        // Turns are run in the order in which they were accepted.
        fitting.min_by_key(|(_, rows)| end_of(rows).is_some_and(|end| end < start)).map(|(index, _)| index)
    } else {
        fitting.map(|(index, _)| index).next_back()
    }
}

/// When the turn of these rows ended. A task's row can take on a later turn's end, so the earliest is the safest.
fn end_of(rows: &Run) -> Option<Time> {
    let end = match &rows.registry {
        Some(row) => row.end.as_ref()?.at,
        None => rows.row_ends().filter_map(|end| end.at).min(),
    };
    // An end before the start shows that the clock was set back, and bounds nothing.
    end.filter(|end| Some(*end) >= rows.accepted_at)
}

fn insert(turns: &mut Vec<Run>, turn: Run) -> usize {
    let index = turns.iter().rposition(|other| other.started_at() <= turn.started_at()).map_or(0, |before| before + 1);
    turns.insert(index, turn);
    index
}

fn attach_lifecycle(turns: &mut Vec<Run>, lifecycle: &Lifecycle, facts: &Facts, slack: Duration) {
    let index = turn_of_lifecycle(turns, lifecycle, facts, slack).unwrap_or_else(|| {
        // Up to 2026.7 the host may take a heartbeat that said nothing out of the transcript again.
        let was_pruned =
            lifecycle.run_id.is_none() && lifecycle.status == Status::Ended(Outcome::Ok) && !facts.key.is_acp();
        let accepted_at = if died_in_queue(lifecycle, facts) { lifecycle.ended_at } else { lifecycle.started_at };
        let turn = Run { accepted_at, opening: was_pruned.then_some(Prompt::Background), ..Run::default() };
        insert(turns, turn)
    });
    let turn = &mut turns[index];
    lifecycle.run_id.iter().for_each(|id| turn.add_id(id));
    // The host dates a queued turn's start back into the turn before it, so a prompt's time is the better one.
    if !turn.has_row() && !turn.has_its_prompt() {
        turn.accepted_at = turn.accepted_at.or(lifecycle.started_at);
    }
    turn.lifecycle = Some(lifecycle.clone());
}

fn turn_of_lifecycle(turns: &[Run], lifecycle: &Lifecycle, facts: &Facts, slack: Duration) -> Option<usize> {
    let is_named = |turn: &Run| match &lifecycle.run_id {
        Some(id) => turn.ids.contains(id),
        None => turn.registry.as_ref().and_then(|row| row.end.as_ref()).is_some_and(|end| end.at == lifecycle.ended_at),
    };
    if let Some(index) = turns.iter().rposition(is_named) {
        return Some(index);
    }
    if died_in_queue(lifecycle, facts) {
        return None;
    }
    let ended_at =
        lifecycle.ended_at.filter(|ended| lifecycle.status != Status::Running && Some(*ended) >= lifecycle.started_at);
    let is_later = |turn: &Run| {
        let is_waiting = turn.messages.is_empty() && (turn.accepted_at > lifecycle.started_at || turn.queued.is_some());
        is_waiting || ended_at.is_some_and(|ended| turn.started_at() > Some(ended + slack))
    };
    let index = turns.iter().rposition(|turn| !is_later(turn))?;
    let turn = &turns[index];
    // A prompt can be written some seconds before its turn starts.
    let is_open = turn.registry.as_ref().is_some_and(|row| row.end.is_none())
        || (turn.ended_at().is_none()
            && turn.last_message().is_none_or(|last| last.prompt().is_some() || last.at.is_none()));
    // A turn that is slow to stop has its abort recorded once more, by when the host has forgotten its start.
    let is_repeated_abort = lifecycle.aborted && lifecycle.started_at == ended_at && turn.was_aborted();
    let was_over = !is_open && !is_repeated_abort && turn.ended_at().max(turn.last_message_at()) < lifecycle.started_at;
    let has_other_id = lifecycle.run_id.is_some() && (turn.reply_id().is_some() || turn.has_row());
    (!was_over && !has_other_id).then_some(index)
}

/// On a busy 2026.5 a queued message can die on the session's lock, before it has written its start or its prompt.
fn died_in_queue(lifecycle: &Lifecycle, facts: &Facts) -> bool {
    facts.has_unread_send && super::exchange::failed_after_success(lifecycle, facts)
}

fn attach_acpx_records(turns: &mut Vec<Run>, facts: &Facts) {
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
