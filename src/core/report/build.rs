//! Words a verdict as a report.

use super::page::Page;
use super::{About, Closed, Place, Report, Unfinished};
use crate::facts::{Answer, End, Facts, Gateway, Outcome};
use crate::target::TURN_MARK;
use crate::time::Time;
use crate::verdict::{Phase, State, Verdict};

impl Report {
    pub fn new(facts: &Facts, verdict: &Verdict) -> Self {
        match &verdict.state {
            State::Unfinished { phase, .. } => Self::at_work(facts, verdict, *phase),
            State::Lost { evidence, .. } => {
                closed(facts, verdict, &End { at: None, outcome: Outcome::Lost, error: Some(evidence.clone()) }, None)
            }
            State::Closed { end, answer } => closed(facts, verdict, end, answer.as_ref()),
        }
    }

    pub fn at_work(facts: &Facts, verdict: &Verdict, phase: Phase) -> Self {
        let doing = match phase {
            Phase::Queued => "It has not started yet",
            Phase::Running => "It is still at work",
            Phase::Paused => "It is waiting for its own children",
        };
        let doubt = match (facts.gateway, &verdict.state) {
            (_, State::Unfinished { until: Some(_), .. }) | (Gateway::Alive { .. }, _) => "",
            (Gateway::Unknown, _) => " (no lock file here shows whether its gateway is alive)",
            (Gateway::Dead { .. }, _) => " (its gateway looks dead, but that is not certain yet)",
        };
        let hint = Some(format!("{doing}{doubt}: wait again, and do not respawn it."));
        Self::Running(Box::new(Unfinished { phase, about: About { hint, ..about(facts, verdict, true) } }))
    }
}

fn closed(facts: &Facts, verdict: &Verdict, end: &End, answer: Option<&Answer>) -> Report {
    let is_missing = answer.is_none() && !end.outcome.is_bad();
    let is_partial = is_missing || matches!(answer, Some(Answer::Cut(_)));
    let hint = match end.outcome {
        Outcome::Lost => Some("Its gateway went away mid-run: look at what it left behind before you spawn it again."),
        _ if is_missing => Some("Its transcript is damaged or archived, so the answer cannot be read."),
        _ if is_partial => Some("Only a cut copy of the answer exists: ask the child for the rest."),
        Outcome::Unknown => Some("Its record does not say how it ended: judge by the result."),
        _ => None,
    };
    let written_time =
        facts.record.as_ref().filter(|_| !facts.is_known_to_host()).and_then(|record| record.closed_at.clone());
    let duration = end.at.zip(verdict.started_at).map(|(ended, started)| ended.since(started));
    let unexplained =
        || (end.outcome == Outcome::Failed).then(|| "The run failed, and OpenClaw recorded no reason.".into());
    Report::Closed(Box::new(Closed {
        outcome: end.outcome,
        about: About { hint: hint.map(String::from), ended_at: end.at, ..about(facts, verdict, end.outcome.is_bad()) },
        closed_at: written_time.or_else(|| end.at.map(|at| at.to_string())),
        error: end.error.clone().or_else(unexplained),
        silent: answer == Some(&Answer::Silent),
        result_partial: is_partial,
        duration_ms: duration.and_then(|duration| duration.as_millis().try_into().ok()),
        usage: facts.session.as_ref().filter(|_| verdict.is_newest).and_then(|session| session.usage),
        artifacts: None,
        page: Some(Page::whole(answer.and_then(Answer::text).map(ToString::to_string))),
    }))
}

fn about(facts: &Facts, verdict: &Verdict, with_activity: bool) -> About {
    let (run, session, record) = (facts.runs.first(), facts.session.as_ref(), facts.record.as_deref());
    let labels = [run.map(|run| &run.label), session.map(|session| &session.label)];
    let label = labels.into_iter().flatten().chain(facts.tasks.iter().map(|task| &task.label)).flatten().next();
    let folders = [record.map(|record| &record.cwd), session.map(|session| &session.cwd), run.map(|run| &run.cwd)];
    let last_used_at = verdict.last_active_at.filter(|_| with_activity);
    About {
        session_key: facts.key.clone(),
        run_id: verdict.run_id.clone(),
        label: label.cloned(),
        message_count: facts.transcript.message_count.max(record.map_or(0, |record| record.message_count)),
        place: Some(Place {
            file: facts.file.as_ref().map(|path| path.display().to_string()),
            cwd: folders.into_iter().flatten().flatten().next().cloned(),
            pid: record.and_then(|record| record.pid),
        }),
        last_message: verdict.last_text.as_ref().filter(|_| with_activity).map(ToString::to_string),
        last_used_at,
        idle_seconds: last_used_at.map(|at| Time::now().since(at).as_secs()),
        waited_seconds: None,
        hint: None,
        started_at: verdict.started_at,
        ended_at: None,
        lasting_name: lasting_name(facts, verdict),
    }
}

/// A target that will still mean this run when the session has had another.
fn lasting_name(facts: &Facts, verdict: &Verdict) -> String {
    match (verdict.run_id.as_ref().filter(|_| verdict.has_lasting_id), verdict.anchor) {
        (Some(id), _) => id.to_string(),
        (None, Some(anchor)) => format!("{}{TURN_MARK}{}", facts.key, anchor.0),
        (None, None) => facts.key.to_string(),
    }
}
