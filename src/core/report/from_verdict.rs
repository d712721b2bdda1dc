//! Words a verdict as a report.

use std::path::PathBuf;

use super::page::Page;
use super::{About, Closed, Location, Needs, Report, Unfinished, activity, hints};
use crate::facts::{Announce, Answer, End, Outcome};
use crate::key::{RunId, SessionKey};
use crate::look::SessionInfo;
use crate::runs::Run;
use crate::time::Time;
use crate::verdict::{self, Evidence, Need, Phase, Verdict};

impl Report {
    pub fn new(session: &SessionInfo, evidence: &Evidence, verdict: &Verdict) -> Self {
        let run = &evidence.run;
        match verdict {
            Verdict::Unfinished { phase, need, until } => {
                at_work(session, evidence, *phase, need.as_ref(), until.is_some())
            }
            Verdict::Lost { reason, .. } => {
                let end = End { at: None, outcome: Outcome::Lost, error: Some(reason.clone()) };
                closed(session, run, &end, None, &[])
            }
            Verdict::Closed { end, answer, pending_children } => {
                closed(session, run, end, answer.as_ref(), pending_children)
            }
        }
    }

    /// For a run whose gateway seems gone, while a restart may yet take it up.
    pub fn in_doubt(session: &SessionInfo, evidence: &Evidence, phase: Phase) -> Self {
        at_work(session, evidence, phase, None, false)
    }

    /// For a run that is yet to come, of a session that may be yet to come too.
    pub fn awaited(key: SessionKey, session: Option<&SessionInfo>) -> Self {
        let about = session.map_or_else(
            || About { lasting_name: key.to_string(), session_key: key, ..About::default() },
            about_session,
        );
        let hint = Some(format!("It has not started yet: {}", hints::WAIT_AGAIN));
        Self::Running(Box::new(Unfinished::new(Phase::Queued, About { hint, ..about })))
    }
}

impl Unfinished {
    fn new(phase: Phase, about: About) -> Self {
        Self {
            phase,
            about,
            woke_for: None,
            needs: None,
            question: None,
            activity: None,
            tool_calls: None,
            need_id: None,
        }
    }
}

fn at_work(session: &SessionInfo, evidence: &Evidence, phase: Phase, need: Option<&Need>, is_held: bool) -> Report {
    let run = &evidence.run;
    let hint = Some(hints::unfinished(evidence, phase, need, is_held));
    let (needs, question, need_id) = match need {
        Some(Need::Answer(asked)) => {
            let question = Some(asked.to_string()).filter(|question| !question.is_empty());
            (Some(Needs::Answer), question, Some(format!("question {:?}", run.last_message_at())))
        }
        Some(Need::Approval(id)) => (Some(Needs::Approval), None, Some(format!("approval {id}"))),
        None => (None, None, None),
    };
    Report::Running(Box::new(Unfinished {
        needs,
        question,
        need_id,
        activity: activity::tool(run),
        tool_calls: activity::tool_calls(run),
        ..Unfinished::new(phase, About { hint, ..with_activity(about_run(session, run), run) })
    }))
}

fn closed(
    session: &SessionInfo,
    run: &Run,
    end: &End,
    answer: Option<&Answer>,
    pending_children: &[SessionKey],
) -> Report {
    let about = About {
        hint: hints::closed(end.outcome, answer).map(String::from),
        ended_at: end.at,
        ..about_run(session, run)
    };
    // Scripts that read acpx records compare this time as it was written.
    let written_time =
        run.record.as_ref().and_then(|record| record.closed_at.clone()).filter(|time| Time::parse(time) == end.at);
    let duration = end.at.zip(about.started_at).map(|(ended, started)| ended.since(started));
    let unexplained =
        || (end.outcome == Outcome::Failed).then(|| "The run failed, and OpenClaw recorded no reason.".into());
    Report::Closed(Box::new(Closed {
        outcome: end.outcome,
        about: if end.outcome.is_bad() { with_activity(about, run) } else { about },
        closed_at: written_time.or_else(|| end.at.map(|at| at.to_string())),
        error: end.error.clone().or_else(unexplained),
        silent: answer == Some(&Answer::Silent),
        result_partial: answer.map_or(!end.outcome.is_bad(), Answer::is_cut),
        duration_ms: duration.and_then(|duration| duration.as_millis().try_into().ok()),
        usage: activity::usage(run),
        pending_children: pending_children.to_vec(),
        structured: answer.and(verdict::structured(run)).and_then(|json| serde_json::from_str(json).ok()),
        artifacts: None,
        page: Some(Page::whole(answer.and_then(Answer::text).map(ToString::to_string))),
    }))
}

fn about_session(session: &SessionInfo) -> About {
    // Putting the path together again gives it one kind of slash on Windows.
    let file = session.file.as_ref().map(|path| path.components().collect::<PathBuf>().display().to_string());
    About {
        session_key: session.key.clone(),
        label: session.label.clone(),
        task_name: session.task_name.clone(),
        parent: session.parent.clone(),
        message_count: session.message_count,
        location: Some(Location { file, cwd: session.cwd.clone(), pid: session.pid }),
        lasting_name: session.key.to_string(),
        ..About::default()
    }
}

fn about_run(session: &SessionInfo, run: &Run) -> About {
    let by_time = || Some(RunId::of_turn(&session.key, run.first_message_at()?));
    let run_id = run.lasting_id.clone().or_else(by_time);
    let announce = run.registry.as_ref().map(|row| row.announce);
    About {
        lasting_name: run_id.as_deref().unwrap_or(&session.key).into(),
        run_id,
        model: activity::model(run),
        started_at: run.started_at(),
        announces: announce == Some(Announce::Pending),
        was_announced: announce
            .map_or(run.tasks.iter().any(|task| task.announced), |announce| announce == Announce::Delivered),
        ..about_session(session)
    }
}

fn with_activity(about: About, run: &Run) -> About {
    let last_used_at = activity::last_active_at(run);
    About {
        last_message: activity::last_text(run).as_deref().map(String::from),
        idle_seconds: last_used_at.map(|at| Time::now().since(at).as_secs()),
        last_used_at,
        ..about
    }
}
