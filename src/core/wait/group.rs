//! Follows a call's targets side by side, each as one member of a group, until all have given their last report.

use std::sync::Arc;

use foldhash::HashSet;
use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::Call;
use super::conclusion::{self, EarlyEnd};
use super::member::{self, Member, Settling, Subject};
use super::newcomers::Newcomers;
use super::starvation::{SharedPhase, Starvation};
use crate::Result;
use crate::report::{Group, Report, WokeFor};

struct Members<'a> {
    call: &'a Call,
    /// Each one's target, and its result once it has one.
    results: Vec<(String, Option<Result<Report>>)>,
    phases: Vec<SharedPhase>,
    unsettled: FuturesUnordered<Settling<'a>>,
    early_end: Option<EarlyEnd>,
    is_ending: watch::Sender<bool>,
}

/// `newcomers` join the group while it lasts.
pub async fn gather(call: &Call, subjects: Vec<Subject>, newcomers: Option<Newcomers>) -> Result<Group> {
    let mut members = Members {
        call,
        results: Vec::new(),
        phases: Vec::new(),
        unsettled: FuturesUnordered::new(),
        early_end: None,
        is_ending: watch::Sender::new(false),
    };
    members.add(subjects);
    members.settle_all(newcomers).await?;
    let expects_more = conclusion::expects_more(call, members.results.len());
    let results = members.results.into_iter().filter_map(|(target, result)| Some((target, result?)));
    conclusion::group(call, results.collect(), members.early_end, Vec::new(), expects_more)
}

impl Members<'_> {
    fn add(&mut self, subjects: Vec<Subject>) {
        for subject in subjects {
            let (call, position, is_ending) = (self.call, self.results.len(), self.is_ending.subscribe());
            let member = Member { call, position, is_ending, phase: Arc::default(), looks: None };
            let target = match &subject {
                Subject::Named(target) => target.text.clone(),
                Subject::Known(address) => address.key.to_string(),
            };
            self.results.push((target, None));
            self.phases.push(member.phase.clone());
            self.unsettled.push(member.settle(subject));
        }
    }

    /// After an early end every member still gives its latest report, so that no finished result is left out.
    async fn settle_all(&mut self, mut newcomers: Option<Newcomers>) -> Result<()> {
        let call = self.call;
        let (mut starvation, mut closed) = (Starvation::of(call), HashSet::default());
        loop {
            let goes_on = self.early_end.is_none();
            // A child may have been spawned just before the last of the others ended.
            if let Some(newcomers) = &mut newcomers
                && goes_on
                && self.unsettled.is_empty()
                && !self.results.is_empty()
            {
                self.add(Box::pin(newcomers.now(call)).await?);
            }
            let takes_newcomers = newcomers.is_some() && goes_on && Instant::now() < call.deadline;
            if self.unsettled.is_empty() && !(takes_newcomers && conclusion::expects_more(call, self.results.len())) {
                return Ok(());
            }
            let is_one_target = self.results.len() == 1 && newcomers.is_none();
            tokio::select! {
                biased;
                Some((position, result)) = self.unsettled.next() => {
                    if !is_one_target && let Ok(report) = &result && report.unfinished().is_none() {
                        member::report_progress(call, position, report);
                    }
                    if let Some(reason) = conclusion::early_end(call, &result, &mut closed) {
                        self.end_early(reason);
                    }
                    self.results[position].1 = Some(result);
                }
                Some(joined) = OptionFuture::from(newcomers.as_mut().map(|new| Box::pin(new.next(call)))), if takes_newcomers => {
                    self.add(joined?);
                }
                () = sleep_until(call.deadline), if takes_newcomers => {}
                Some(()) = OptionFuture::from(call.interrupt.clone()), if goes_on && call.is_wait() => {
                    self.end_early(EarlyEnd::Woken(WokeFor::Message));
                }
                Some(()) = OptionFuture::from(starvation.as_mut().map(|it| it.noticed(&self.phases))), if goes_on => {
                    self.end_early(EarlyEnd::Woken(WokeFor::Queued));
                }
            }
        }
    }

    /// The first reason stands, unless the call's own condition is met afterwards.
    fn end_early(&mut self, reason: EarlyEnd) {
        if self.early_end.is_none() || reason == EarlyEnd::ConditionMet {
            self.early_end = Some(reason);
        }
        self.is_ending.send_replace(true);
    }
}
