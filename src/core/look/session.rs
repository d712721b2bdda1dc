//! Reads one session's facts from all of the stores.

use super::{RunAddress, receipts};
use crate::Result;
use crate::disk::Disk;
use crate::facts::{Blank, Body, Facts, Message, Session, Stage, Task, TaskKind, Transcript};
use crate::home::Layout;
use crate::key::RunId;
use crate::runs::{self, Which};
use crate::stores::sessions::{self, Entry, Sessions};
use crate::stores::tasks::{self, Ledger};
use crate::stores::transcript::Reach;
use crate::stores::{acpx, registry};
use crate::time::Time;

pub struct SessionReader<'a> {
    pub layout: &'a Layout<'a>,
    pub address: &'a RunAddress,
    stores: Vec<Box<dyn Sessions>>,
    /// With the position of its store.
    entry: Option<(usize, Entry)>,
    pub facts: Facts,
}

impl<'a> SessionReader<'a> {
    /// Reads in the reverse of the order in which the host writes, so an end is never seen without its text or cause.
    pub fn open(disk: &mut Disk, layout: &'a Layout, address: &'a RunAddress) -> Result<Self> {
        let (key, mut facts) = (&address.key, Facts::new(address.key.clone()));
        let ledger = tasks::open(disk, layout)?;
        if let Some(registry) = registry::open(disk, layout)? {
            facts.registry = registry.rows(disk, key)?;
            facts.file = (!facts.registry.is_empty()).then(|| registry.path().into());
            if let Some(row) = facts.registry.first().filter(|row| row.awaits_descendants) {
                let children = registry.children(disk, key, row.spawned_at)?;
                facts.awaits_no_one = children.iter().all(|child| child.end.is_some() && child.stage != Stage::Paused);
            }
        }
        if let Some(ledger) = &ledger {
            facts.tasks = cron_runs(disk, layout, ledger, address)?;
        }
        let stores = sessions::open(disk, layout, key.agent().unwrap_or_default())?;
        let entry = sessions::find(disk, &stores, key)?;
        facts.session = entry.as_ref().map(|(_, entry)| entry.session.clone());
        if let Some(ledger) = &ledger {
            facts.tasks.extend(ledger.of_session(disk, key, address.which.since())?);
            facts.file = facts.file.or_else(|| (!facts.tasks.is_empty()).then(|| ledger.0.path.to_path_buf()));
        }
        let (position, found) = entry.as_ref().map_or((0, None), |(position, entry)| (*position, Some(entry)));
        if let Some(store) = stores.get(position) {
            for began_at in facts.timeouts() {
                facts.abort_notes.extend(store.abort_notes(disk, key, found, began_at)?);
            }
        }
        // Before the transcript, so that a message that arrives in between shows in one of the two.
        facts.has_unread_send = disk.unwatched(|disk| receipts::has_unread_send(disk, layout, &facts));

        let mut reader = Self { layout, address, stores, entry, facts };
        let reach = match address.which {
            Which::At(since) | Which::During(since) | Which::After(since) => Reach::RunsSince(since),
            Which::Newest | Which::Id(..) => Reach::LastAnswer,
        };
        reader.read_transcript(disk, reach)?;
        reader.keep_own_cron_run();
        if key.is_acp() || !reader.facts.is_known_to_host() {
            match acpx::read(disk, layout, key) {
                Ok(records) => reader.facts.records = records,
                Err(error) if !reader.facts.is_known_to_host() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(reader)
    }

    /// When the prompt that bears this id was written, where an index knows.
    pub fn prompted_at(&self, disk: &mut Disk, id: &RunId) -> Result<Option<Time>> {
        self.entry.as_ref().map_or(Ok(None), |(store, entry)| self.stores[*store].prompted_at(disk, entry, id))
    }

    /// The transcript that the session had at `at`, or with no time, the last one with a run before its present one.
    pub fn earlier_transcript(&self, disk: &mut Disk, at: Option<Time>, reach: Reach) -> Result<Option<Transcript>> {
        let Some((store, entry)) = &self.entry else { return Ok(None) };
        let mut earlier = self.stores[*store].earlier_transcript(disk, &self.address.key, entry, at, reach)?;
        if let Some(earlier) = &mut earlier {
            earlier.messages.push(Message { at: None, run_id: None, body: Body::Reset });
        }
        Ok(earlier)
    }

    /// Drops what the entry says of a turn, as that is about the present transcript.
    pub fn set_other_transcript(&mut self, disk: &mut Disk, transcript: Transcript) {
        let without_turn = |session| Session { lifecycle: None, usage: None, queue: Some(Vec::new()), ..session };
        self.facts.session = self.facts.session.take().map(without_turn);
        // A reset may be half done, with the latest transcript not yet set aside.
        let blank = self.facts.transcript.blank.filter(|blank| *blank == Blank::NoFile);
        self.set_transcript(disk, Transcript { blank, ..transcript });
    }

    pub fn read_transcript(&mut self, disk: &mut Disk, reach: Reach) -> Result<()> {
        let RunAddress { key, archive, .. } = self.address;
        let transcript = if let Some((store, entry)) = &self.entry {
            Some(self.stores[*store].transcript(disk, entry, reach)?)
        } else if let Some(id) = archive.as_deref().or_else(|| key.cron_job()?.1) {
            self.transcript_by_id(disk, id, reach)?
        } else if key.cron_job().is_some() && !self.facts.tasks.is_empty() {
            None
        } else {
            let of_tasks = self.facts.tasks.iter().map(|task| task.created_at);
            let since = self.facts.registry.iter().map(|row| row.created_at).chain(of_tasks).max();
            let mut archives =
                self.stores.iter().map(|store| store.archive(disk, key, &self.facts.tasks, since, reach));
            archives.find_map(Result::transpose).transpose()?
        };
        if let Some(transcript) = transcript {
            let store = self.entry.as_ref().map_or(0, |(store, _)| *store);
            self.facts.file.get_or_insert_with(|| self.stores[store].path().into());
            self.set_transcript(disk, transcript);
        }
        Ok(())
    }

    pub fn transcript_by_id(&self, disk: &mut Disk, id: &str, reach: Reach) -> Result<Option<Transcript>> {
        self.stores.iter().find_map(|store| store.transcript_by_id(disk, id, reach).transpose()).transpose()
    }

    /// A release that keeps its queue on disk no longer passes replies between two sessions after `sessions_send`.
    pub fn has_exchanges(&self) -> bool {
        self.entry.as_ref().is_none_or(|(_, entry)| entry.session.queue.is_none())
    }

    fn set_transcript(&mut self, disk: &mut Disk, mut transcript: Transcript) {
        if self.has_exchanges() {
            runs::exchange::mark_steps(&mut transcript.messages, |sender, since| {
                receipts::messages_since(disk, self.layout, sender, since).unwrap_or_default()
            });
        }
        self.facts.transcript = transcript;
    }

    /// The key of one cron run means only that run. Up to 2026.7 a row names its transcript only once it has ended.
    fn keep_own_cron_run(&mut self) {
        let Some((_, Some(session_id))) = self.address.key.cron_job() else { return };
        let facts = &mut self.facts;
        let active_at =
            facts.transcript.messages.first().and_then(|first| first.at).or_else(|| facts.session.as_ref()?.updated_at);
        facts.tasks.retain(|task| match &task.session_id {
            _ if task.kind != TaskKind::Cron => true,
            Some(id) => &**id == session_id,
            None => Some(task.created_at) <= active_at && task.end.as_ref().is_none_or(|end| active_at <= end.at),
        });
    }
}

fn cron_runs(disk: &mut Disk, layout: &Layout, ledger: &Ledger, address: &RunAddress) -> Result<Vec<Task>> {
    let Some((job, session_id)) = address.key.cron_job() else { return Ok(Vec::new()) };
    let runs = ledger.of_cron_job(disk, layout, job, session_id, address.which.since())?;
    let is_own = |agent: Option<&str>| agent == address.key.agent() || agent == Some(tasks::cron::ANY_AGENT);
    Ok(runs.into_iter().filter(|(listing, _)| is_own(listing.key.agent())).map(|(_, task)| task).collect())
}
