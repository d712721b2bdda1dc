//! Decides what to read, and reads it: one run of a session with the evidence for its verdict, the sessions that a
//! search finds, and what a caller's own transcript says.

mod evidence;
mod find_run;
mod receipts;
mod runs;
mod search;
mod session;
mod tree;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::receipts::ReceiptsQuestion;
pub use self::runs::{RunName, RunsQuestion};
pub use self::search::{Found, SearchQuestion, StoreFailure};
use self::session::SessionReader;
pub use self::tree::TreeQuestion;
use crate::Result;
use crate::disk::Disk;
use crate::engine::Question;
use crate::facts::{Facts, Listing, TaskKind};
use crate::home::{Home, Layout};
use crate::key::SessionKey;
use crate::runs::Which;
use crate::verdict::Evidence;

/// One run of one session.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RunAddress {
    pub key: SessionKey,
    pub which: Which,
    /// The id of the session's archive, if a search has already found it.
    pub archive: Option<Arc<str>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LookQuestion {
    pub home: Arc<Home>,
    pub address: RunAddress,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Look {
    pub session: SessionInfo,
    /// `None` if the run that was asked for is yet to come.
    pub evidence: Option<Evidence>,
}

/// What is the same for all of a session's runs.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionInfo {
    pub key: SessionKey,
    pub parent: Option<SessionKey>,
    pub label: Option<String>,
    pub task_name: Option<String>,
    pub file: Option<PathBuf>,
    pub cwd: Option<String>,
    pub pid: Option<i64>,
    pub message_count: usize,
}

impl RunAddress {
    pub fn of(listing: Listing, which: Which) -> Self {
        Self { key: listing.key, which, archive: listing.archive }
    }
}

impl Question for LookQuestion {
    /// `None` if no store knows the session.
    type Answer = Option<Look>;

    fn ask(&self, disk: &mut Disk) -> Result<Option<Look>> {
        let layout = Layout::read(disk, &self.home);
        look(disk, &layout, &self.address, 0)
    }
}

fn look(disk: &mut Disk, layout: &Layout, address: &RunAddress, depth: usize) -> Result<Option<Look>> {
    let mut reader = SessionReader::open(disk, layout, address)?;
    if !reader.facts.is_known_to_host() && reader.facts.records.is_empty() {
        return Ok(None);
    }
    let session = SessionInfo::of(&reader.facts);
    let run = find_run::find(&mut reader, disk)?;
    let evidence = run.map(|run| evidence::gather(disk, layout, &reader.facts, run, depth)).transpose()?;
    Ok(Some(Look { session, evidence }))
}

impl SessionInfo {
    fn of(facts: &Facts) -> Self {
        let (row, session, record) = (facts.registry.first(), facts.session.as_ref(), facts.records.last());
        let of_job = facts.tasks.iter().filter(|task| task.kind == TaskKind::Cron).map(|task| &task.label);
        let labels = of_job.chain(row.map(|row| &row.label)).chain(session.map(|session| &session.label));
        let folders = [record.map(|record| &record.cwd), session.map(|session| &session.cwd), row.map(|row| &row.cwd)];
        Self {
            key: facts.key.clone(),
            parent: facts.parent().cloned(),
            label: labels.chain(facts.tasks.iter().map(|task| &task.label)).flatten().next().cloned(),
            task_name: row.and_then(|row| row.task_name.clone()),
            file: record.map(|record| record.path.clone()).or_else(|| facts.file.clone()),
            cwd: folders.into_iter().flatten().flatten().next().cloned(),
            pid: record.and_then(|record| record.pid),
            message_count: facts.transcript.message_count.max(record.map_or(0, |record| record.message_count)),
        }
    }
}
