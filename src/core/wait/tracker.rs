//! Follows many runs at once, each by a name of its own, and tells once of each start, need and end.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, stream};
use tokio::sync::{mpsc, watch};

use super::first_look::{FirstLook, first_look};
use super::member::{self, Member, Settling, Subject};
use super::read::LOOKS_AT_ONCE;
use super::{Call, read};
use crate::Result;
use crate::key::SessionKey;
use crate::look::{RunAddress, RunName, RunsQuestion};
use crate::report::Report;
use crate::runs::Which;
use crate::time::Time;
use crate::verdict::Phase;

const TOLD_KEPT: Duration = Duration::from_hours(24);

/// Gets each start, need and end.
pub type Tell<'a> = &'a (dyn Fn(Report) + Sync);

pub struct Tracked {
    pub key: SessionKey,
    /// `None` for a run that was yet to come.
    pub name: Option<RunName>,
    /// Its last report, once it is no longer followed.
    pub result: Option<Result<Report>>,
    /// A target named this very run.
    pub is_named: bool,
    /// An end before this time is no news.
    news_from: Time,
    settled_at: Option<Time>,
    has_started: bool,
}

/// Which of the runs that are offered to take up.
#[derive(Clone, Copy, PartialEq)]
pub enum Admit {
    All,
    /// Not one that has ended, or was already lost.
    AtWork,
}

pub struct Tracker<'a> {
    call: &'a Call,
    /// Set for a watch: each report goes to it, and is then kept without its result text.
    tell: Option<Tell<'a>>,
    /// In the order in which they were found.
    pub runs: BTreeMap<usize, Tracked>,
    by_session: HashMap<SessionKey, Vec<usize>>,
    next_position: usize,
    members: FuturesUnordered<Settling<'a>>,
    looks: mpsc::UnboundedReceiver<(usize, Report)>,
    to_looks: mpsc::UnboundedSender<(usize, Report)>,
    is_ending: watch::Sender<bool>,
    /// Two names can turn out to mean one run, as when a steer joins two turns.
    told: HashMap<String, Time>,
}

impl<'a> Tracker<'a> {
    pub fn new(call: &'a Call, tell: Option<Tell<'a>>) -> Self {
        let (to_looks, looks) = mpsc::unbounded_channel();
        Self {
            call,
            tell,
            runs: BTreeMap::new(),
            by_session: HashMap::default(),
            next_position: 0,
            members: FuturesUnordered::new(),
            looks,
            to_looks,
            is_ending: watch::Sender::new(false),
            told: HashMap::default(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.members.is_empty()
    }

    pub fn knows(&self, key: &SessionKey) -> bool {
        self.by_session.contains_key(key)
    }

    pub fn member(&self, position: usize) -> Member<'a> {
        let (is_ending, looks) = (self.is_ending.subscribe(), self.tell.map(|_| self.to_looks.clone()));
        Member { call: self.call, position, is_ending, phase: Arc::default(), looks }
    }

    /// Takes up the run that each address means now. Those that are over are told of before anything else can be.
    pub async fn admit(&mut self, addresses: Vec<RunAddress>, which: Admit) {
        let call = self.call;
        let mut looks = stream::iter(addresses).map(|address| first_look(call, address)).buffered(LOOKS_AT_ONCE);
        while let Some((address, FirstLook { name, has_started, is_at_work, result })) = looks.next().await {
            let is_known = name.as_ref().is_some_and(|name| self.is_known(&address.key, name));
            if is_known || (which == Admit::AtWork && !is_at_work) {
                continue;
            }
            let is_named = matches!(address.which, Which::Id(..) | Which::At(_));
            // Pins the run, or `Newest` would switch to a later one. A wait does not pin a turn that the host began,
            // which may end without an answer.
            let may_move_on = |name: &&RunName| self.tell.is_none() && name.is_unasked();
            let lasting = name.as_ref().filter(|name| address.which == Which::Newest && !may_move_on(name));
            let address =
                RunAddress { which: lasting.map_or(address.which.clone(), |name| name.which.clone()), ..address };
            let position = self.add(address.key.clone(), name, Time(0), has_started);
            self.runs.entry(position).and_modify(|run| run.is_named = is_named);
            match result {
                Some(result) => self.settle(position, result),
                None => self.follow(position, address),
            }
        }
    }

    /// Takes up every run of these sessions that has been active since then, and is not known yet.
    /// Gives the sessions that could not be read.
    pub async fn refresh(&mut self, keys: Vec<SessionKey>, since: Time) -> Vec<SessionKey> {
        let (call, mut unread) = (self.call, Vec::new());
        // Reads back to the start of the known runs, or one that resumes would look like a new run.
        let question = |key: SessionKey| {
            let starts = self.of_session(&key).filter_map(|run| run.name.as_ref()?.started_at);
            RunsQuestion { home: call.home.clone(), since: starts.fold(since, Time::min), key }
        };
        let questions: Vec<_> = keys.into_iter().map(question).collect();
        let ask = |question: RunsQuestion| async move { (read::now(call, &question).await, question.key) };
        let mut answers = stream::iter(questions).map(ask).buffered(LOOKS_AT_ONCE);
        while let Some((names, key)) = answers.next().await {
            let news_id = format!("unread {key}");
            match names {
                Ok(names) => {
                    self.told.remove(&news_id);
                    self.take_up(&key, names.iter(), since);
                }
                Err(error) => {
                    if self.is_first(news_id) {
                        self.give_up(key.clone(), Err(error));
                    }
                    unread.push(key);
                }
            }
        }
        unread
    }

    pub fn take_up<'n>(&mut self, key: &SessionKey, names: impl Iterator<Item = &'n RunName>, since: Time) {
        for name in names {
            let is_wanted = name.active_at >= Some(since) && name.started_at >= self.call.terms.after;
            if is_wanted && !self.is_known(key, name) {
                let position = self.add(key.clone(), Some(name.clone()), since, false);
                self.follow(position, RunAddress { key: key.clone(), which: name.which.clone(), archive: None });
            }
        }
    }

    /// For a target that has no run to follow.
    pub fn give_up(&mut self, key: SessionKey, result: Result<Report>) {
        let position = self.add(key, None, Time(0), false);
        self.settle(position, result);
    }

    /// Resolves with the position of the next run to settle. Nothing is lost if this is dropped meanwhile.
    pub async fn next(&mut self) -> usize {
        loop {
            tokio::select! {
                biased;
                Some((position, report)) = self.looks.recv() => self.note(position, report),
                Some((position, result)) = self.members.next() => {
                    while let Ok((position, report)) = self.looks.try_recv() {
                        self.note(position, report);
                    }
                    self.settle(position, result);
                    return position;
                }
                else => pending().await,
            }
        }
    }

    /// Has every run that is still followed settle with its latest report.
    pub async fn stop(&mut self) {
        self.is_ending.send_replace(true);
        while !self.is_idle() {
            self.next().await;
        }
    }

    /// A run that could not be read is taken up again when its session next changes.
    pub fn disown_if_unread(&mut self, position: usize) {
        if let Some(run) = self.runs.get_mut(&position).filter(|run| matches!(run.result, Some(Err(_)))) {
            run.name = None;
        }
    }

    /// Keeps a watch that runs for months from growing.
    pub fn forget(&mut self, before: Time) {
        self.runs.retain(|_, run| run.settled_at.is_none_or(|at| at >= before));
        self.by_session.values_mut().for_each(|known| known.retain(|position| self.runs.contains_key(position)));
        self.by_session.retain(|_, known| !known.is_empty());
        self.told.retain(|_, at| *at >= before - TOLD_KEPT);
    }

    fn of_session(&self, key: &SessionKey) -> impl Iterator<Item = &Tracked> {
        self.by_session.get(key).into_iter().flatten().map(|position| &self.runs[position])
    }

    fn is_known(&self, key: &SessionKey, name: &RunName) -> bool {
        self.of_session(key).filter_map(|run| run.name.as_ref()).any(|known| known.is_same(name))
    }

    fn add(&mut self, key: SessionKey, name: Option<RunName>, news_from: Time, has_started: bool) -> usize {
        let position = self.next_position;
        self.next_position += 1;
        self.by_session.entry(key.clone()).or_default().push(position);
        self.runs.insert(
            position,
            Tracked { key, name, result: None, is_named: false, news_from, settled_at: None, has_started },
        );
        position
    }

    fn follow(&mut self, position: usize, address: RunAddress) {
        self.members.push(self.member(position).settle(Subject::Known(address)));
    }

    /// Tells of an unfinished run if it has just started, or has come to need something.
    fn note(&mut self, position: usize, report: Report) {
        let (Some(run), Some(unfinished)) = (self.runs.get_mut(&position), report.unfinished()) else { return };
        run.news_from = Time(0);
        let is_start = unfinished.phase != Phase::Queued && !std::mem::replace(&mut run.has_started, true);
        let is_start = is_start && self.is_news("start", &report);
        let is_need = report.news_id().is_some_and(|news_id| self.is_first(format!("need {news_id}")));
        if let Some(tell) = self.tell.filter(|_| is_start || is_need) {
            tell(report);
        }
    }

    fn settle(&mut self, position: usize, mut result: Result<Report>) {
        let Tracked { key, news_from, .. } = &self.runs[&position];
        let report = || result.clone().unwrap_or_else(|error| Report::of_error(key, &error));
        if let Some((tell, report)) = self.tell.map(|tell| (tell, report())) {
            let is_old = report.about().and_then(|about| about.ended_at).is_some_and(|at| at < *news_from);
            if report.unfinished().is_none() && !is_old && self.is_news("end", &report) {
                tell(report);
            }
            result = result.map(Report::without_result);
        }
        if let Some(report) = result.as_ref().ok().filter(|report| report.unfinished().is_none()) {
            member::report_progress(self.call, position, report);
        }
        if let Some(run) = self.runs.get_mut(&position) {
            (run.result, run.settled_at) = (Some(result), Some(Time::now()));
        }
    }

    fn is_news(&mut self, event: &str, report: &Report) -> bool {
        let run_id = report.about().and_then(|about| about.run_id.as_ref());
        run_id.is_none_or(|id| self.is_first(format!("{event} {id}")))
    }

    fn is_first(&mut self, news_id: String) -> bool {
        self.told.insert(news_id, Time::now()).is_none()
    }
}
