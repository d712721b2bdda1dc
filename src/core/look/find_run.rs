//! Finds the run that was asked for, reading further back, or in another of the session's transcripts, only if it must.

use std::time::Duration;

use super::session::SessionReader;
use crate::Result;
use crate::disk::Disk;
use crate::facts::{Gateway, Origin, Prompt, Status, TaskKind, Transcript};
use crate::key::RunId;
use crate::runs::{self, Run, Which, exchange};
use crate::stores::gateway;
use crate::stores::transcript::Reach;
use crate::time::Time;

/// How soon after a turn's start the host usually writes its prompt.
const PROMPTED_WITHIN: Duration = Duration::from_secs(2);

/// `None` if it is yet to come. A run that cannot be identified comes without records or messages.
pub fn find(reader: &mut SessionReader, disk: &mut Disk) -> Result<Option<Run>> {
    let mut which = reader.address.which.clone();
    if let Some(run) = first_before_reset(reader, disk)? {
        return Ok(Some(run));
    }
    let mut run = pick(reader, disk, &which)?;
    // What one more stretch shows can call for another.
    let mut read_since = None;
    while let Some(since) = start_to_read(reader, run.as_ref()).filter(|new| read_since.is_none_or(|old| *new < old)) {
        reader.read_transcript(disk, Reach::RunsSince(since))?;
        (run, read_since) = (pick(reader, disk, &which)?, Some(since));
    }
    if run.as_ref().is_none_or(|run| run.messages.is_empty())
        && let Some(transcript) = other_transcript(reader, disk, run.as_ref())?
    {
        // The session may have had later runs there than the one that still has its rows.
        let is_exact = |run: &&Run| which != Which::Newest || run.task(TaskKind::Cron).is_some();
        if let Some((id, at)) = run.as_ref().filter(is_exact).and_then(|run| run.ids.first().zip(run.accepted_at)) {
            which = Which::Id(id.clone(), at);
        }
        reader.set_other_transcript(disk, transcript);
        run = pick(reader, disk, &which)?.or(run);
    }
    // A rewind takes runs off the conversation, and 2026.9 takes off a prompt that was stopped before any reply.
    if let (None, Which::Id(_, since) | Which::At(since)) = (&run, &which) {
        reader.read_transcript(disk, Reach::AllBranchesSince(*since))?;
        run = pick(reader, disk, &which)?;
    }
    Ok(match which {
        Which::Id(..) | Which::At(_) | Which::During(_) => run.or_else(|| Some(Run::default())),
        Which::Newest | Which::After(_) => run,
    })
}

/// The first run after a time may be in the transcript that the session had then.
fn first_before_reset(reader: &mut SessionReader, disk: &mut Disk) -> Result<Option<Run>> {
    let (Which::After(after), None) = (&reader.address.which, reader.address.key.cron_job()) else { return Ok(None) };
    let Some(earlier) = reader.earlier_transcript(disk, Some(*after), Reach::RunsSince(*after))? else {
        return Ok(None);
    };
    let present = reader.facts.clone();
    reader.set_other_transcript(disk, earlier);
    let run = pick(reader, disk, &reader.address.which)?.filter(|run| !run.messages.is_empty());
    if run.is_none() {
        reader.facts = present;
    }
    Ok(run)
}

fn pick(reader: &SessionReader, disk: &mut Disk, which: &Which) -> Result<Option<Run>> {
    let mut runs = runs::build(&reader.facts);
    let gateway = || -> Gateway {
        disk.unwatched(|disk| gateway::read(disk, reader.layout, reader.facts.key.agent().unwrap_or_default()))
    };
    let Some(mut run) = runs::pick(&runs, which, gateway).map(|index| runs.swap_remove(index)) else {
        return Ok(None);
    };
    if run.lasting_id.is_none() && !run.has_its_prompt() {
        name(reader, disk, &mut run, which)?;
    }
    Ok(Some(run))
}

/// Names a run whose prompt was not read, if that takes no more of its messages.
fn name(reader: &SessionReader, disk: &mut Disk, run: &mut Run, which: &Which) -> Result<()> {
    if let Which::At(at) = which {
        run.lasting_id = Some(RunId::of_turn(&reader.address.key, *at));
    } else if let Some(id) = run.ids.first().filter(|id| !id.is_announce())
        && let Some(at) = reader.prompted_at(disk, id)?
    {
        (run.lasting_id, run.accepted_at) = (Some(id.clone()), Some(at));
    }
    Ok(())
}

/// How far back to read, if the end of the transcript is not enough.
fn start_to_read(reader: &SessionReader, run: Option<&Run>) -> Option<Time> {
    let first_read = reader.facts.transcript.messages.iter().find_map(|message| message.at)?;
    match (run, &reader.address.which) {
        (Some(run), _)
            if run.has_its_prompt()
                && let Some(at) = earlier_cause(reader, run).filter(|at| *at < first_read) =>
        {
            Some(at)
        }
        (_, Which::At(_) | Which::During(_) | Which::After(_)) => None,
        (None, which) => which.since(),
        (Some(run), _) if run.messages.is_empty() => run.accepted_at.filter(|accepted| *accepted < first_read),
        (Some(Run { unread_turn_at: Some(at), .. }), _) if *at < first_read => Some(*at),
        (Some(run), _) if run.has_its_prompt() => None,
        (Some(run), _) => {
            // Its prompt may be all that names it, or show that it answers a child's question. While it is at
            // work, its tool calls are counted.
            let is_follow_up = !reader.facts.registry.is_empty()
                && run.registry.as_ref().is_none_or(|row| row.origin == Origin::FollowUp);
            (run.lasting_id.is_none() || is_follow_up || !run.has_stopped()).then_some(Time::NEVER)
        }
    }
}

/// From when earlier turns can explain what seems to be this run's.
fn earlier_cause(reader: &SessionReader, run: &Run) -> Option<Time> {
    // An entry that names no run may still tell of an earlier turn.
    let unnamed = run.lifecycle.as_ref().filter(|one| one.status == Status::Running && one.run_id.is_none());
    let of_entry = unnamed.and_then(|unnamed| Some(unnamed.started_at? + PROMPTED_WITHIN));
    // A message from another session may only hand back what this one has said.
    let may_be_step = matches!(run.opening, Some(Prompt::Sent(_))) && reader.has_exchanges();
    let of_exchange = run.first_message_at().filter(|_| may_be_step).map(|at| at - exchange::STEP);
    of_entry.into_iter().chain(of_exchange).min()
}

/// A cron run has a transcript of its own, and a reset can give a session a new one.
fn other_transcript(reader: &SessionReader, disk: &mut Disk, run: Option<&Run>) -> Result<Option<Transcript>> {
    let since = run.and_then(|run| run.accepted_at).or(reader.address.which.since());
    let reach = since.map_or(Reach::RunsSince(Time::NEVER), Reach::RunsSince);
    if let Some(row) = run.and_then(|run| run.task(TaskKind::Cron)) {
        return row.session_id.as_ref().map_or(Ok(None), |id| reader.transcript_by_id(disk, id, reach));
    }
    let is_newest = reader.address.which == Which::Newest;
    let at = match (run, &reader.address.which) {
        (Some(run), _) if !run.has_stopped() => return Ok(None),
        (Some(run), _) if !is_newest && run.row_ends().next().is_some_and(|end| end.outcome.is_bad()) => {
            return Ok(None);
        }
        (Some(run), _) => run.row_ends().filter_map(|end| end.at).min().or(run.accepted_at),
        (None, Which::After(_)) => return Ok(None),
        (None, which) => which.since(),
    };
    let earlier = reader.earlier_transcript(disk, at, reach)?;
    // There may have been more resets since that run, with runs between them.
    let replaced = if is_newest && at.is_some() && earlier.is_some() {
        reader.earlier_transcript(disk, None, reach)?
    } else {
        None
    };
    Ok(replaced.filter(|replaced| replaced.message_count > 0).or(earlier))
}
