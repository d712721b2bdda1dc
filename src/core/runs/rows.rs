//! Gives each turn its rows from the registry, the task ledger and the queue: by run id where its messages bear one,
//! and else by time. Rows that find no turn stand for one whose messages are not written yet, or were not read.

use super::{Run, span};
use crate::facts::{Facts, Origin, Prompt, TaskKind};
use crate::key::RunId;
use crate::time::Time;

pub fn attach(turns: &mut Vec<Run>, facts: &Facts) {
    let mut unplaced = Vec::new();
    for rows in rows_by_id(facts) {
        match turns.iter_mut().rfind(|turn| turn.ids.contains(&rows.ids[0])) {
            Some(turn) => take_rows(turn, rows),
            None => unplaced.push(rows),
        }
    }
    for index in 0..turns.len() {
        if let Some(found) = rows_by_time(&turns[index], turns.get(index + 1), &unplaced, facts) {
            take_rows(&mut turns[index], unplaced.remove(found));
        }
    }
    for rows in unplaced {
        span::insert(turns, rows);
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
fn rows_by_time(turn: &Run, next: Option<&Run>, unplaced: &[Run], facts: &Facts) -> Option<usize> {
    let Some(start) = turn.first_message_at() else {
        // Its messages have lost their bodies and times. Only the newest such messages are read, so take the newest rows.
        return unplaced.iter().rposition(|rows| rows.queued.is_none()).filter(|_| next.is_none());
    };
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
        let is_in_span = end_of(rows).map_or(rows.accepted_at >= earliest, |end| span::is_by(turn, start, end, facts));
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
