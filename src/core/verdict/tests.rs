//! Each row is a moment in a child's life, and what must be said of it.

use std::sync::Arc;

use super::{Focus, State, judge};
use crate::facts::{
    Announce, Answer, Body, End, Facts, Gateway, Message, Origin, Outcome, Pin, Prompt, Record, Run, Session, Stage,
    Status, Stop, Task, TaskKind,
};
use crate::time::Time;

const STARTED: i64 = 100;
const ENDED: i64 = 110;
const JUST_AFTER: i64 = ENDED + 1;
const LONG_AFTER: i64 = ENDED + 60;

fn at(seconds: i64) -> Time {
    Time(seconds * 1000)
}

fn end(outcome: Outcome) -> End {
    End { at: Some(at(ENDED)), outcome, error: None }
}

struct Child(Facts);

impl Child {
    fn running() -> Self {
        let mut facts = Facts::new("agent:main:subagent:x".into());
        facts.runs.push(Run {
            id: "first".into(),
            spawn_id: None,
            origin: Origin::Spawn,
            label: None,
            cwd: None,
            created_at: at(STARTED),
            spawned_at: at(STARTED),
            started_at: Some(at(STARTED)),
            stage: Stage::Active,
            end: None,
            announce: Announce::Off,
            reply: None,
            copy: None,
        });
        let status = Some(Status::Running);
        facts.session = Some(Session { status, started_at: Some(at(STARTED)), ..Session::default() });
        Self(facts).wrote(STARTED, Body::Prompt(Prompt::Fresh, "Go.".into()))
    }

    fn with(mut self, change: impl FnOnce(&mut Facts)) -> Self {
        change(&mut self.0);
        self
    }

    fn wrote(self, seconds: i64, body: Body) -> Self {
        self.with(|facts| facts.transcript.tail.push(Message { at: Some(at(seconds)), run_id: None, body }))
    }

    fn said(self, stop: Stop, text: &str) -> Self {
        self.wrote(ENDED - 1, Body::Reply(stop, text.into()))
    }

    fn ended(self, outcome: Outcome) -> Self {
        self.with(|facts| {
            facts.runs[0].end = Some(end(outcome));
            let session = facts.session.as_mut().unwrap();
            (session.status, session.ended_at) = (Some(Status::Ended(outcome)), Some(at(ENDED)));
        })
    }

    fn answered(text: &str) -> Self {
        Self::running().said(Stop::Done, text).ended(Outcome::Ok)
    }

    fn with_task(self, kind: TaskKind, id: &str, created: i64, end: Option<End>) -> Self {
        let (run_id, created_at, prompt) = (Some(id.into()), at(created), String::new());
        let task = Task { kind, run_id, label: None, prompt, created_at, end, announced: false, copy: None };
        self.with(|facts| facts.tasks.push(task))
    }

    fn followed_up(self) -> Self {
        let started_at = Some(at(ENDED + 5));
        self.wrote(ENDED + 5, Body::Prompt(Prompt::Fresh, "More.".into())).with(|facts| {
            facts.session = Some(Session { status: Some(Status::Running), started_at, ..Session::default() })
        })
    }

    fn judged(&self, focus: Focus, now: i64) -> String {
        match judge(&self.0, focus, at(now)).unwrap().state {
            State::Unfinished { phase, .. } => format!("{phase:?}"),
            State::Lost { .. } => "Lost".into(),
            State::Closed { end, answer: None } => format!("{:?}", end.outcome),
            State::Closed { end, answer: Some(answer) } => format!("{:?} {answer:?}", end.outcome),
        }
    }
}

/// Each row gives the verdict just after the recorded end, and the one when every hold is over.
fn assert_rows<const N: usize>(rows: [(&str, Child, &str, &str); N]) {
    for (name, child, at_first, at_last) in rows {
        let verdicts = [JUST_AFTER, LONG_AFTER].map(|now| child.judged(Focus::default(), now));
        assert_eq!(verdicts, [at_first, at_last], "{name}");
    }
}

#[test]
fn a_plain_end_is_believed_at_once() {
    let narrating = || Child::running().said(Stop::ToolUse, "Let me look.");
    let cut_off = Child::running().said(Stop::Length, "Bui").ended(Outcome::Ok);
    assert_rows([
        ("an answer", Child::answered("Built."), r#"Ok Whole("Built.")"#, r#"Ok Whole("Built.")"#),
        ("NO_REPLY", Child::answered("NO_REPLY"), "Ok Silent", "Ok Silent"),
        ("out of tokens", cut_off, r#"Ok Cut("Bui")"#, r#"Ok Cut("Bui")"#),
        ("a failure", narrating().ended(Outcome::Failed), "Failed", "Failed"),
        ("a timeout", narrating().ended(Outcome::TimedOut), "TimedOut", "TimedOut"),
        ("a cancel", narrating().ended(Outcome::Cancelled), "Cancelled", "Cancelled"),
    ]);
}

#[test]
fn a_child_with_no_end_is_unfinished() {
    let in_stage = |stage| Child::running().with(|facts| facts.runs[0].stage = stage);
    assert_rows([
        ("text before the end", Child::running().said(Stop::Done, "Built."), "Running", "Running"),
        ("no free slot", Child::running().with(|facts| facts.session = Some(Session::default())), "Queued", "Queued"),
        ("queued", in_stage(Stage::Queued), "Queued", "Queued"),
        ("yielded", in_stage(Stage::Paused), "Paused", "Paused"),
    ]);
}

#[test]
fn an_end_that_may_still_change_is_held_for_a_bounded_time() {
    let ok = |child: Child| child.ended(Outcome::Ok);
    let yielded = || ok(Child::running().wrote(ENDED - 1, Body::Yield));
    let busy_child = Run { announce: Announce::Pending, ..Child::running().0.runs.remove(0) };
    let prompted = Arc::new(Record { prompted_at: Some(at(JUST_AFTER)), ..Record::default() });
    let built = r#"Ok Whole("Built.")"#;
    assert_rows([
        ("text that trails", ok(Child::running()), "Running", "Ok Empty"),
        ("only narration", ok(Child::running().said(Stop::ToolUse, "Let me look.")), "Running", "Ok Empty"),
        ("a fallback model", ok(Child::running().said(Stop::Error(None), "")), "Running", "Failed"),
        ("a yield for nobody", yielded(), "Paused", "Ok Empty"),
        ("a yield for a child", yielded().with(|facts| facts.children.push(busy_child)), "Paused", "Paused"),
        ("a steer", Child::answered("Built.").with(|facts| facts.runs[0].stage = Stage::Restarting), "Running", built),
        ("a new acpx prompt", Child::answered("Built.").with(|facts| facts.record = Some(prompted)), "Running", built),
    ]);
}

#[test]
fn a_success_on_record_yields_to_better_evidence() {
    let killed = Child::running().said(Stop::Aborted(None), "").ended(Outcome::Ok);
    let cancelled = Child::answered("Half").with_task(TaskKind::Acp, "first", STARTED, Some(end(Outcome::Cancelled)));
    let sent_to = Child::answered("Old.").with_task(TaskKind::Turn, "second", JUST_AFTER, None);
    let damaged = Child::running().said(Stop::Done, "Earlier.").wrote(ENDED, Body::Gap).ended(Outcome::Ok);
    assert_rows([
        ("a kill rewritten to ok", killed, "Cancelled", "Cancelled"),
        ("an ACP cancel", cancelled, "Cancelled", "Cancelled"),
        ("a follow-up on its way", sent_to, "Running", "Running"),
        ("a follow-up under way", Child::answered("Old.").followed_up(), "Running", "Running"),
        ("a damaged last message", damaged, "Running", "Ok"),
    ]);
}

#[test]
fn lost_needs_evidence() {
    let under = |gateway, child: Child| child.with(|facts| facts.gateway = gateway);
    let dead = Gateway::Dead { pid: 7, last_write: None };
    let alive_since = |seconds| Gateway::Alive { pid: 7, since: Some(at(seconds)) };
    assert_rows([
        ("a dead gateway", under(dead, Child::running()), "Lost", "Lost"),
        ("a newer gateway", under(alive_since(ENDED), Child::running()), "Lost", "Lost"),
        ("silence", under(alive_since(0), Child::running()), "Running", "Running"),
        ("no lock", under(Gateway::Unknown, Child::running()), "Running", "Running"),
        ("a clock set back", under(alive_since(9999), Child::running()), "Running", "Running"),
        ("an end before the crash", under(dead, Child::running().ended(Outcome::Failed)), "Failed", "Failed"),
    ]);
}

#[test]
fn a_record_alone_has_no_outcome() {
    let only = |record| Child(Facts { record: Some(Arc::new(record)), ..Facts::new("agent:codex:acp:x".into()) });
    let closed = Record { closed: true, closed_at: Some(at(ENDED).to_string()), ..Record::default() };
    let answered = Record { message_count: 2, answer: Some(Answer::Whole("Hi".into())), ..closed.clone() };
    assert_rows([
        ("open", only(Record::default()), "Running", "Running"),
        ("closed", only(answered), r#"Unknown Whole("Hi")"#, r#"Unknown Whole("Hi")"#),
        ("a spawn's empty one", only(Record { is_placeholder: true, ..closed }), "Running", "Unknown Empty"),
    ]);
}

#[test]
fn a_run_id_keeps_to_its_run_and_after_to_a_later_one() {
    let pin = Pin { run_id: "first".into(), since: at(STARTED), is_by_time: false };
    let pinned = Child::answered("Old.").followed_up().judged(Focus { pin: Some(&pin), after: None }, LONG_AFTER);
    assert_eq!(pinned, r#"Ok Whole("Old.")"#);
    assert_eq!(Child::answered("Old.").judged(Focus { pin: None, after: Some(at(ENDED)) }, LONG_AFTER), "Queued");
}
