//! Reads what else a run's verdict can depend on, and only where it can.

use super::{RunAddress, look};
use crate::Result;
use crate::disk::Disk;
use crate::facts::{AgentLog, Body, Facts, Gateway, RegistryRow, Stage};
use crate::home::Layout;
use crate::runs::{Run, Which};
use crate::stores::agent_logs::{self, LogName};
use crate::stores::{approvals, audit, gateway, registry};
use crate::time::Time;
use crate::verdict::{self, Child, Evidence};

/// Deeper than any host lets children nest. It only stops a circle of parents in damaged records.
const DEEPEST: usize = 6;

pub fn gather(disk: &mut Disk, layout: &Layout, facts: &Facts, mut run: Run, depth: usize) -> Result<Evidence> {
    run.log = agent_log(disk, layout, facts, &run);
    // The next turn or a reset takes over the entry, and the transcript does not show every failure.
    if (run.next_turn.is_some() || run.was_reset())
        && run.lifecycle.is_none()
        && !run.has_row()
        && let Some(id) = run.last_turn().iter().rev().find_map(|message| message.run_id.as_ref())
    {
        run.audit = audit::read(disk, layout, &facts.key, id)?;
    }
    run.displaced_at = facts.displaced_at();
    let has_session = facts.session.is_some();
    let children =
        if run.has_stopped() && depth < DEEPEST { children(disk, layout, facts, &run, depth)? } else { Vec::new() };
    let is_over = verdict::is_over(&run, has_session);
    let approvals = if is_over { Vec::new() } else { approvals::pending(disk, layout, &facts.key)? };
    let may_be_paused = run.stage() == Some(Stage::Paused) || run.ends_in_yield() || !children.is_empty();
    let mut gateway = Gateway::Unknown;
    if !is_over || may_be_paused {
        gateway = disk.unwatched(|disk| gateway::read(disk, layout, facts.key.agent().unwrap_or_default()));
    }
    if let Gateway::Dead { last_write, .. } = &mut gateway {
        *last_write =
            (*last_write).max(run.last_message_at()).max(run.record.as_ref().and_then(|record| record.used_at));
    }
    // A wait holds these for as long as it lasts.
    run.messages.shrink_to_fit();
    run.tasks.shrink_to_fit();
    Ok(Evidence { run, children, gateway, approvals, has_session })
}

fn children(disk: &mut Disk, layout: &Layout, facts: &Facts, run: &Run, depth: usize) -> Result<Vec<Child>> {
    let Some(registry) = registry::open(disk, layout)? else { return Ok(Vec::new()) };
    let mut rows = registry.children(disk, &facts.key, run.started_at().unwrap_or(Time(0)))?;
    let stopped_at = run.ended_at().max(run.last_message_at());
    rows.retain(|row| run.next_turn.is_none() || Some(row.spawned_at) <= stopped_at);
    let child = |row: RegistryRow| {
        let address =
            RunAddress { key: row.key.clone(), which: Which::Id(row.id.clone(), row.created_at), archive: None };
        // A child that cannot be read is judged by its row.
        let looked = (row.end.is_none() || row.stage == Stage::Paused).then(|| look(disk, layout, &address, depth + 1));
        Child { evidence: looked.and_then(|looked| looked.ok()??.evidence), row }
    };
    Ok(rows.into_iter().map(child).collect())
}

/// What the agent's own log says of the run or, where that is out of reach, what the agent's last text shows.
fn agent_log(disk: &mut Disk, layout: &Layout, facts: &Facts, run: &Run) -> Option<AgentLog> {
    let (session, record) = (facts.session.as_ref(), run.record.as_deref());
    let prompt = run.last_turn().iter().find_map(|message| match &message.body {
        Body::Prompt(_, text) => Some(text),
        _ => None,
    });
    let since =
        run.last_turn().first().and_then(|first| first.at).filter(|_| run.earlier_messages > 0).or(run.started_at());
    let log = since.and_then(|since| {
        let named = record.map(|record| &record.agent_session_id).or(session.map(|session| &session.agent_session_id));
        // A CLI backend's entry names Claude's log only once a turn has ended well.
        let is_unnamed = run.last_turn().len() == 1 && session.is_some_and(|session| session.is_run_by_claude);
        let found = || agent_logs::claude_session_at_work(disk, layout.home, prompt.filter(|_| is_unnamed)?, since);
        let session_id = named.cloned().flatten().or_else(found)?;
        let cwd = record.and_then(|record| record.cwd.as_deref()).or_else(|| session?.cwd.as_deref());
        // A person may go on with the agent's session outside OpenClaw.
        let until = run.ended_at().or(run.last_message_at().filter(|_| run.next_turn.is_some()));
        agent_logs::read(disk, layout.home, &LogName { session_id: &session_id, cwd }, since, until)
    });
    log.or_else(|| {
        let of_record = record.and_then(|record| record.turns.last()?.last_text.as_ref());
        let last_words = of_record.or_else(|| run.last_message()?.final_text().filter(|_| facts.key.is_acp()))?;
        Some(AgentLog { error: Some(agent_logs::adapter_error(last_words)?), ..AgentLog::default() })
    })
}
