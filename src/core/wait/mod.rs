//! Waiting and checking, as every front end does it.

mod access;
mod children;
mod group;
mod loss;
mod member;
pub mod options;
mod resolve;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

pub use self::access::{Access, Caller, Host, Relation};
pub use self::children::list;
pub use self::member::Subject;
use crate::engine::{Engine, Question, Reading};
use crate::home::Home;
use crate::report::artifacts::Glob;
use crate::report::{Group, Reply, Report};
use crate::target::Target;
use crate::time::{Seconds, Time};
use crate::{Error, Result};

/// How long past its deadline a call waits for a first answer from a stalled disk.
const FIRST_READING: Duration = Duration::from_secs(15);

/// One call, with its arguments checked.
pub struct Call {
    pub engine: Engine,
    pub home: Arc<Home>,
    pub access: Access,
    pub began: Instant,
    /// What was asked for, or `None` for a check.
    pub timeout: Option<Seconds>,
    /// It may come before the timeout is over, where the host is less patient than the caller.
    pub deadline: Instant,
    pub poll: Duration,
    pub after: Option<Time>,
    pub min_finished: Option<usize>,
    pub fail_fast: bool,
    pub artifacts: Arc<[Glob]>,
    /// Gets each target's position and report whenever that changes.
    pub progress: Option<Progress>,
}

pub type Progress = Box<dyn Fn(usize, Report) + Send + Sync>;

pub enum Targets {
    One(Target),
    Several(Vec<Target>),
    ChildrenOf(Target),
    /// A wait takes those whose end the caller has not heard of, and a check lists them all.
    OwnChildren,
}

impl Call {
    pub async fn run(&self, targets: Targets) -> Result<Reply> {
        let is_list = matches!(targets, Targets::OwnChildren) && self.timeout.is_none();
        let mut reply = match targets {
            Targets::One(target) => Reply::One(self.gather(vec![Subject::Named(target)]).await?.sessions.remove(0)),
            Targets::Several(targets) => {
                if let Some(wanted) = self.min_finished.filter(|wanted| *wanted > targets.len()) {
                    let named = targets.len();
                    return Err(Error::InvalidArgument(format!(
                        "min_finished is {wanted}, but there are only {named} targets. Lower it, or leave it out."
                    )));
                }
                Reply::Group(self.gather(targets.into_iter().map(Subject::Named).collect()).await?)
            }
            Targets::ChildrenOf(parent) => Reply::Group(Box::pin(self.bounded(self.children_of(parent))).await?),
            Targets::OwnChildren => Reply::Group(Box::pin(self.bounded(self.own_children())).await?),
        };
        if let (true, Reply::Group(Group { sessions, .. })) = (is_list, &mut reply) {
            *sessions = std::mem::take(sessions).into_iter().map(Report::without_result).collect();
        }
        self.present(reply.reports_mut()).await?;
        Ok(reply)
    }

    /// Makes reports fit to leave: redacted by the host, if there is one, and then shortened.
    async fn present(&self, reports: &mut [Report]) -> Result<()> {
        if let Access::Caller(caller) = &self.access {
            let texts: Vec<_> = reports.iter_mut().flat_map(Report::texts_mut).map(std::mem::take).collect();
            let redacted = if texts.is_empty() { texts } else { caller.host.redact(texts).await? };
            reports.iter_mut().flat_map(Report::texts_mut).zip(redacted).for_each(|(text, clean)| *text = clean);
        }
        reports.iter_mut().for_each(Report::shorten);
        Ok(())
    }

    async fn read<Q: Question>(&self, question: &Q) -> Arc<Reading<Q>> {
        self.engine.read(question).await
    }

    fn last_moment(&self) -> Instant {
        self.deadline.max(self.began + FIRST_READING)
    }

    fn stalled(&self) -> Error {
        Error::unreadable(&self.home.state_dir, "reading it has taken longer than the call may")
    }

    /// Work that ends in a wait of its own is given a moment more than that wait.
    async fn bounded<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout_at(self.last_moment() + Duration::from_secs(2), work)
            .await
            .unwrap_or_else(|_| Err(self.stalled()))
    }
}
