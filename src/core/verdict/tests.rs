//! Each row is a moment in a child's life, and what must be said of it.

use std::sync::Arc;

use super::{Child, Evidence, Verdict, holds, judge};
use crate::facts::{
    AcpxRecord, AgentLog, AgentTurn, Announce, Answer, Audit, Blank, Body, Collector, End, Facts, Gateway, Lifecycle,
    Message, ModelReply, Origin, Outcome, Prompt, RegistryRow, Session, Stage, Status, Stop, Task, TaskKind,
};
use crate::runs::{self, Which};
use crate::time::Time;

const STARTED: i64 = 100;
const ENDED: i64 = 110;
const JUST_AFTER: i64 = ENDED + 1;
const LONG_AFTER: i64 = ENDED + 180;
const BUILT: &str = r#"Ok Whole("Built.")"#;

fn at(seconds: i64) -> Time {
    Time(seconds * 1000)
}

fn end(outcome: Outcome) -> End {
    End { at: Some(at(ENDED)), outcome, error: None }
}

fn started(seconds: i64) -> Session {
    let (status, started_at) = (Status::Running, Some(at(seconds)));
    let lifecycle = Lifecycle { run_id: None, status, started_at, ended_at: None, error: None, aborted: false };
    Session { lifecycle: Some(lifecycle), ..Session::default() }
}

struct Moment {
    facts: Facts,
    gateway: Gateway,
    log: Option<AgentLog>,
    audit: Option<Audit>,
    children: Vec<Moment>,
}

impl Moment {
    fn of(facts: Facts) -> Self {
        Self { facts, gateway: Gateway::Unknown, log: None, audit: None, children: Vec::new() }
    }

    fn running() -> Self {
        let mut facts = Facts::new("agent:main:subagent:x".into());
        facts.registry.push(RegistryRow {
            may_wake_parent: false,
            id: "first".into(),
            key: facts.key.clone(),
            parent: None,
            spawn_id: None,
            origin: Origin::Spawn,
            label: None,
            task_name: None,
            cwd: None,
            created_at: at(STARTED),
            spawned_at: at(STARTED),
            stage: Stage::Active,
            end: None,
            has_ended_twice: false,
            time_limit: None,
            awaits_descendants: false,
            announce: Announce::Off,
            collector: None,
            question: None,
            reply: None,
            copy: None,
        });
        facts.session = Some(started(STARTED));
        Self::of(facts).wrote(STARTED, Body::Prompt(Prompt::Fresh, "Go.".into()))
    }

    fn answered(text: &str) -> Self {
        Self::running().said(Stop::Done, text).ended(Outcome::Ok)
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn with_row(self, change: impl FnOnce(&mut RegistryRow)) -> Self {
        self.with(|moment| change(&mut moment.facts.registry[0]))
    }

    fn with_entry(self, change: impl FnOnce(&mut Lifecycle)) -> Self {
        self.with(|moment| change(moment.facts.session.as_mut().unwrap().lifecycle.as_mut().unwrap()))
    }

    fn with_task(self, kind: TaskKind, id: &str, created: i64, end: Option<End>) -> Self {
        let task = Task {
            kind,
            run_id: id.into(),
            parent: None,
            label: None,
            prompt: String::new(),
            created_at: at(created),
            end,
            announced: false,
            copy: None,
            tool_calls: None,
            session_id: None,
            request_id: None,
            model: None,
            usage: None,
        };
        self.with(|moment| moment.facts.tasks.push(task))
    }

    fn with_announcing(self, child: Self) -> Self {
        self.with(|moment| moment.children.push(child.with_row(|row| row.announce = Announce::Pending)))
    }

    fn under(self, gateway: Gateway) -> Self {
        Self { gateway, ..self }
    }

    fn wrote(self, seconds: i64, body: Body) -> Self {
        self.with(|moment| moment.facts.transcript.messages.push(Message { at: Some(at(seconds)), run_id: None, body }))
    }

    fn said(self, stop: Stop, text: &str) -> Self {
        self.wrote(ENDED - 1, Body::Reply(ModelReply::new(stop, text)))
    }

    fn ended(self, outcome: Outcome) -> Self {
        self.with_row(|row| row.end = Some(end(outcome)))
            .with_entry(|entry| (entry.status, entry.ended_at) = (Status::Ended(outcome), Some(at(ENDED))))
    }

    fn followed_up(self) -> Self {
        self.wrote(ENDED + 5, Body::Prompt(Prompt::Fresh, "More.".into()))
            .with(|moment| moment.facts.session = Some(started(ENDED + 5)))
    }

    fn evidence(&self, which: &Which) -> Option<Evidence> {
        let mut all = runs::build(&self.facts);
        let run = all.remove(runs::pick(&all, which, || self.gateway)?);
        let child =
            |child: &Self| Child { row: child.facts.registry[0].clone(), evidence: child.evidence(&Which::Newest) };
        let (children, has_session) = (self.children.iter().map(child).collect(), self.facts.session.is_some());
        let run = runs::Run {
            log: self.log.clone(),
            audit: self.audit.clone(),
            displaced_at: self.facts.displaced_at(),
            ..run
        };
        Some(Evidence { run, children, gateway: self.gateway, approvals: Vec::new(), has_session })
    }

    fn judged(&self, which: &Which, now: i64) -> String {
        match judge(&self.evidence(which).unwrap(), at(now)) {
            Verdict::Unfinished { phase, .. } => format!("{phase:?}"),
            Verdict::Lost { .. } => "Lost".into(),
            Verdict::Closed { end, answer: None, .. } => format!("{:?}", end.outcome),
            Verdict::Closed { end, answer: Some(answer), .. } => format!("{:?} {answer:?}", end.outcome),
        }
    }
}

/// Each row gives the verdict just after the recorded end, and the one when every hold is over.
fn assert_rows<const N: usize>(which: &Which, rows: [(&str, Moment, &str, &str); N]) {
    for (name, moment, at_first, at_last) in rows {
        assert_eq!([JUST_AFTER, LONG_AFTER].map(|now| moment.judged(which, now)), [at_first, at_last], "{name}");
    }
}

fn only(record: AcpxRecord) -> Moment {
    Moment::of(Facts { records: vec![Arc::new(record)], ..Facts::new("agent:codex:acp:x".into()) })
}

fn closed_record() -> AcpxRecord {
    AcpxRecord { closed: true, closed_at: Some(at(ENDED).to_string()), ..AcpxRecord::default() }
}

#[test]
fn a_plain_end_is_believed_at_once() {
    let narrating = || Moment::running().said(Stop::ToolUse, "Let me look.");
    let cut_off = Moment::running().said(Stop::Length, "Bui").ended(Outcome::Ok);
    assert_rows(
        &Which::Newest,
        [
            ("an answer", Moment::answered("Built."), BUILT, BUILT),
            ("NO_REPLY", Moment::answered("NO_REPLY"), "Ok Silent", "Ok Silent"),
            ("out of tokens", cut_off, r#"Ok Cut("Bui")"#, r#"Ok Cut("Bui")"#),
            ("a failure", narrating().ended(Outcome::Failed), "Failed", "Failed"),
            ("a timeout", narrating().said(Stop::Aborted(None), "").ended(Outcome::TimedOut), "TimedOut", "TimedOut"),
            ("a cancel", narrating().ended(Outcome::Cancelled), "Cancelled", "Cancelled"),
        ],
    );
}

#[test]
fn a_child_with_no_end_is_unfinished() {
    let in_stage = |stage| Moment::running().with_row(|row| row.stage = stage);
    let without_slot = Moment::running().with(|moment| {
        moment.facts.session = Some(Session::default());
        moment.facts.transcript.messages.clear();
    });
    let on_cli_backend = Moment::running().with(|moment| moment.facts.session = Some(Session::default()));
    assert_rows(
        &Which::Newest,
        [
            ("text before the end", Moment::running().said(Stop::Done, "Built."), "Running", "Running"),
            ("no free slot", without_slot, "Queued", "Queued"),
            ("a prompt, and no status", on_cli_backend, "Running", "Running"),
            ("queued", in_stage(Stage::Queued), "Queued", "Queued"),
            ("yielded", in_stage(Stage::Paused), "Paused", "Paused"),
        ],
    );
}

#[test]
fn every_hold_lasts_for_a_bounded_time() {
    let (built, ok) = (|| Moment::answered("Built."), |moment: Moment| moment.ended(Outcome::Ok));
    let yielded = || ok(Moment::running().wrote(ENDED - 1, Body::Yield));
    let prompted = Arc::new(AcpxRecord { prompted_at: Some(at(JUST_AFTER)), ..AcpxRecord::default() });
    let timed_out = Moment::running().ended(Outcome::TimedOut).with_entry(|entry| entry.aborted = true);
    let crashed = Moment::running().said(Stop::ToolUse, "").with(|moment| {
        moment.facts.registry.clear();
        moment.facts.session = Some(started(ENDED));
    });
    let overtaken = Moment::running().said(Stop::ToolUse, "").followed_up().with(|moment| {
        moment.facts.registry.clear();
        moment.audit = Some(Audit::NoEnd);
    });
    let reset = built().with(|moment| {
        moment.facts.transcript.blank = Some(Blank::NoFile);
        moment.facts.session.get_or_insert_default().updated_at = Some(at(ENDED));
    });
    let rows = [
        ("resume", yielded().with_announcing(built()), "Paused", "Ok Empty"),
        ("announce", built().with_announcing(built()), "Paused", BUILT),
        ("yield", yielded(), "Paused", "Ok Empty"),
        ("wake", built().with_row(|row| (row.stage, row.awaits_descendants) = (Stage::Paused, true)), "Paused", BUILT),
        ("text", ok(Moment::running().said(Stop::ToolUse, "Let me look.")), "Running", "Ok Empty"),
        ("lock", ok(Moment::running()).with(|moment| moment.facts.transcript.is_locked = true), "Running", "Ok Empty"),
        ("reset", reset, "Running", BUILT),
        ("collector", built().with_row(|row| row.collector = Some(Collector::Unjudged)), "Running", BUILT),
        ("fallback", ok(Moment::running().said(Stop::Error(None), "")), "Running", "Failed"),
        ("revival", timed_out, "Running", "TimedOut"),
        ("stop", Moment::running().ended(Outcome::TimedOut), "Running", "TimedOut"),
        ("restart", built().with_row(|row| row.stage = Stage::Restarting), "Running", BUILT),
        ("recovery", crashed, "Running", "Cancelled"),
        ("audit", overtaken, "Running", "Cancelled"),
        ("queued send", built().with(|moment| moment.facts.has_unread_send = true), "Running", BUILT),
        ("acpx prompt", built().with(|moment| moment.facts.records.push(prompted)), "Running", BUILT),
        ("empty record", only(AcpxRecord { is_placeholder: true, ..closed_record() }), "Running", "Unknown Empty"),
    ];
    assert_eq!(rows.each_ref().map(|(name, ..)| *name), holds::HOLDS.map(|hold| hold.name));
    assert_rows(&Which::After(at(0)), rows);
}

#[test]
fn the_manual_lists_exactly_these_holds() {
    let rows = holds::HOLDS
        .map(|hold| format!("| {} | {} | {} | {} s |\n", hold.name, hold.due, hold.releases, hold.window.as_secs()));
    let table = format!("| hold | what is on disk | releases | at most |\n|---|---|---|---|\n{}\n", rows.concat());
    assert!(include_str!("../../../docs/releases.md").contains(&table), "docs/releases.md should have:\n{table}");
}

#[test]
fn a_better_source_outranks_a_success_on_record() {
    let killed = Moment::running().said(Stop::Aborted(None), "").ended(Outcome::Ok);
    let cancelled = Moment::answered("Half").with_task(TaskKind::Acp, "first", STARTED, Some(end(Outcome::Cancelled)));
    let log = Some(AgentLog { error: Some("401".into()), ..AgentLog::default() });
    let broken = Some(Collector::Judged { outcome: Outcome::Failed, error: None, structured: None });
    let sent_to = Moment::answered("Old.").with_task(TaskKind::Turn, "second", JUST_AFTER, None);
    let damaged = Moment::running().said(Stop::Done, "Earlier.").wrote(ENDED, Body::Gap).ended(Outcome::Ok);
    assert_rows(
        &Which::Newest,
        [
            ("a kill rewritten to ok", killed, "Cancelled", "Cancelled"),
            ("an ACP cancel", cancelled, "Cancelled", "Cancelled"),
            ("an error in the agent's log", Moment { log: log.clone(), ..Moment::answered("401") }, "Failed", "Failed"),
            ("the same while it is at work", Moment { log, ..Moment::running() }, "Running", "Running"),
            ("a broken schema", Moment::answered("Fine.").with_row(|row| row.collector = broken), "Failed", "Failed"),
            ("a follow-up on its way", sent_to, "Queued", "Queued"),
            ("a follow-up under way", Moment::answered("Old.").followed_up(), "Running", "Running"),
            ("a damaged last message", damaged, "Running", "Ok"),
        ],
    );
}

#[test]
fn lost_needs_evidence_and_a_live_child_is_evidence_against_it() {
    let dead = Gateway::Dead { pid: 7, last_write: None };
    let alive_since = |seconds| Gateway::Alive { pid: 7, since: Some(at(seconds)) };
    let restarted = alive_since(ENDED);
    let paused_for = |child: Moment| {
        let yielded = Moment::running().wrote(STARTED + 1, Body::Yield).ended(Outcome::Ok);
        yielded.with_announcing(child.under(restarted)).under(restarted)
    };
    assert_rows(
        &Which::Newest,
        [
            ("a dead gateway", Moment::running().under(dead), "Lost", "Lost"),
            ("a newer gateway", Moment::running().under(restarted), "Lost", "Lost"),
            ("silence", Moment::running().under(alive_since(0)), "Running", "Running"),
            ("no lock", Moment::running(), "Running", "Running"),
            ("a clock set back", Moment::running().under(alive_since(9999)), "Running", "Running"),
            ("an end before the crash", Moment::running().ended(Outcome::Failed).under(dead), "Failed", "Failed"),
            ("a child that is lost", paused_for(Moment::running()), "Lost", "Lost"),
            ("a child that lives", paused_for(Moment::running().wrote(JUST_AFTER, Body::Gap)), "Paused", "Paused"),
        ],
    );
}

#[test]
fn a_record_alone_has_no_outcome() {
    let turns = vec![AgentTurn { answer: Some(Answer::Whole("Hi".into())), ..AgentTurn::default() }];
    let answered = only(AcpxRecord { message_count: 2, turns, ..closed_record() });
    assert_rows(
        &Which::Newest,
        [
            ("open", only(AcpxRecord::default()), "Running", "Running"),
            ("closed", answered, r#"Unknown Whole("Hi")"#, r#"Unknown Whole("Hi")"#),
        ],
    );
}

#[test]
fn a_run_id_keeps_to_its_run_and_after_takes_the_first_later_one() {
    let followed_up = Moment::answered("Old.").followed_up();
    assert_eq!(followed_up.judged(&Which::Id("first".into(), at(STARTED)), LONG_AFTER), r#"Ok Whole("Old.")"#);
    assert_eq!(followed_up.judged(&Which::After(at(STARTED)), LONG_AFTER), r#"Ok Whole("Old.")"#);
    assert_eq!(followed_up.judged(&Which::After(at(ENDED)), LONG_AFTER), "Running");
    assert!(Moment::answered("Old.").evidence(&Which::After(at(ENDED))).is_none());
}
