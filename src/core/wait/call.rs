//! One call: who makes it, where, and on what terms.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Access;
use super::read::Answered;
use crate::engine::Engine;
use crate::home::Home;
use crate::key::SessionKey;
use crate::limits;
use crate::look::SearchQuestion;
use crate::report::Report;
use crate::report::artifacts::Glob;
use crate::time::{Seconds, Time};

/// Gets a target's position and report whenever that changes.
pub type Progress = Box<dyn Fn(usize, Report) + Send + Sync>;

/// What a front end brings to a call.
pub struct CallSetup {
    pub engine: Engine,
    pub home: Home,
    pub access: Access,
    /// The ends, questions and approvals that the caller has already been given, each as its `Report::news_id`.
    pub told: HashSet<String>,
    pub progress: Option<Progress>,
    /// Ends a wait early, because someone has written to the caller.
    pub interrupt: Option<BoxFuture<'static, ()>>,
    /// How long the host lets a call last.
    pub longest: Duration,
}

/// What the caller asked for, checked.
pub struct Terms {
    /// `None` for a check.
    pub timeout: Option<Seconds>,
    pub poll: Duration,
    pub after: Option<Time>,
    pub min_finished: Option<usize>,
    pub fail_fast: bool,
    pub tree: bool,
    pub attention: bool,
    pub max_idle: Option<Duration>,
    pub artifacts: Arc<[Glob]>,
}

pub struct Call {
    pub(super) engine: Engine,
    pub(super) home: Arc<Home>,
    pub(super) access: Access,
    pub(super) told: HashSet<String>,
    pub(super) progress: Option<Progress>,
    pub(super) interrupt: Option<Shared<BoxFuture<'static, ()>>>,
    pub(super) terms: Terms,
    pub(super) began: Instant,
    pub(super) began_at: Time,
    /// It comes before the timeout is over where the host is less patient than the caller.
    pub(super) deadline: Instant,
    /// The scan of every session, which all of the call's targets share.
    pub(super) scan: Mutex<Option<Answered<SearchQuestion>>>,
}

impl CallSetup {
    /// For a caller who may see whatever the OS user can read, and wait for as long as it likes.
    pub fn new(engine: Engine, home: Home) -> Self {
        let (told, longest) = (HashSet::new(), limits::TIMEOUT);
        Self { engine, home, access: Access::Everything, told, progress: None, interrupt: None, longest }
    }
}

impl Call {
    pub(super) fn new(
        CallSetup { engine, home, access, told, progress, interrupt, longest }: CallSetup,
        terms: Terms,
    ) -> Self {
        let (began, home, interrupt) = (Instant::now(), Arc::new(home), interrupt.map(FutureExt::shared));
        let deadline = began + terms.timeout.map_or(Duration::ZERO, |timeout| timeout.0.min(longest));
        let (began_at, scan) = (Time::now(), Mutex::default());
        Self { engine, home, access, told, progress, interrupt, terms, began, began_at, deadline, scan }
    }

    pub(super) fn caller(&self) -> Option<&SessionKey> {
        if let Access::Caller(caller) = &self.access { Some(&caller.key) } else { None }
    }

    pub(super) fn is_wait(&self) -> bool {
        self.terms.timeout.is_some()
    }
}
