//! Reads one session's facts, and as much of its transcripts as it takes to find the run that was asked for.

use super::{RunAddress, receipts};
use crate::Result;
use crate::disk::Disk;
use crate::facts::{Body, Facts, Gateway, Message, Origin, Session, Task, TaskKind, Transcript};
use crate::home::Layout;
use crate::key::RunId;
use crate::runs::{self, Run, Which};
use crate::stores::sessions::{self, Entry, Sessions};
use crate::stores::tasks::{self, Ledger};
use crate::stores::transcript::Reach;
use crate::stores::{acpx, gateway, registry};
use crate::time::Time;

pub struct SessionReader<'a> {
    layout: &'a Layout<'a>,
    address: &'a RunAddress,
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

    /// `None` if it is yet to come. A run that cannot be identified comes without records or messages.
    pub fn find_run(&mut self, disk: &mut Disk) -> Result<Option<Run>> {
        let mut which = self.address.which.clone();
        if let Some(run) = self.first_before_reset(disk)? {
            return Ok(Some(run));
        }
        let mut run = self.pick(disk, &which)?;
        if let Some(since) = self.start_to_read(run.as_ref()) {
            self.read_transcript(disk, Reach::RunsSince(since))?;
            run = self.pick(disk, &which)?;
        }
        if run.as_ref().is_none_or(|run| run.messages.is_empty())
            && let Some(transcript) = self.other_transcript(disk, run.as_ref())?
        {
            // The session may have had later runs there than the one that still has its rows.
            let is_exact = |run: &&Run| which != Which::Newest || run.task(TaskKind::Cron).is_some();
            if let Some((id, at)) = run.as_ref().filter(is_exact).and_then(|run| run.ids.first().zip(run.accepted_at)) {
                which = Which::Id(id.clone(), at);
            }
            self.set_other_transcript(disk, transcript);
            run = self.pick(disk, &which)?.or(run);
        }
        Ok(match which {
            Which::Id(..) | Which::At(_) | Which::During(_) => run.or_else(|| Some(Run::default())),
            Which::Newest | Which::After(_) => run,
        })
    }

    /// The first run after a time may be in the transcript that the session had then.
    fn first_before_reset(&mut self, disk: &mut Disk) -> Result<Option<Run>> {
        let (Which::After(after), None) = (&self.address.which, self.address.key.cron_job()) else { return Ok(None) };
        let Some(earlier) = self.earlier_transcript(disk, Some(*after), Reach::RunsSince(*after))? else {
            return Ok(None);
        };
        let present = self.facts.clone();
        self.set_other_transcript(disk, earlier);
        let run = self.pick(disk, &self.address.which)?.filter(|run| !run.messages.is_empty());
        if run.is_none() {
            self.facts = present;
        }
        Ok(run)
    }

    fn pick(&self, disk: &mut Disk, which: &Which) -> Result<Option<Run>> {
        let mut runs = runs::build(&self.facts);
        let gateway = || -> Gateway {
            disk.unwatched(|disk| gateway::read(disk, self.layout, self.facts.key.agent().unwrap_or_default()))
        };
        let Some(mut run) = runs::pick(&runs, which, gateway).map(|index| runs.swap_remove(index)) else {
            return Ok(None);
        };
        if run.lasting_id.is_none() && !run.has_its_prompt() {
            self.name(disk, &mut run, which)?;
        }
        Ok(Some(run))
    }

    /// Names a run whose prompt was not read, if that takes no more of its messages.
    fn name(&self, disk: &mut Disk, run: &mut Run, which: &Which) -> Result<()> {
        if let Which::At(at) = which {
            run.lasting_id = Some(RunId::of_turn(&self.address.key, *at));
        } else if let (Some((store, entry)), Some(id)) = (&self.entry, run.ids.first().filter(|id| !id.is_announce()))
            && let Some(at) = self.stores[*store].prompted_at(disk, entry, id)?
        {
            (run.lasting_id, run.accepted_at) = (Some(id.clone()), Some(at));
        }
        Ok(())
    }

    /// How far back to read, if the end of the transcript is not enough.
    fn start_to_read(&self, run: Option<&Run>) -> Option<Time> {
        let first_read = self.facts.transcript.messages.iter().find_map(|message| message.at)?;
        match (run, &self.address.which) {
            (_, Which::At(_) | Which::During(_) | Which::After(_)) => None,
            (None, which) => which.since(),
            (Some(run), _) if run.messages.is_empty() => run.accepted_at.filter(|accepted| *accepted < first_read),
            (Some(run), _) if run.has_its_prompt() => None,
            (Some(run), _) => {
                // Its prompt may be all that names it, or show that it answers a child's question. While it is at
                // work, its tool calls are counted.
                let is_follow_up = !self.facts.registry.is_empty()
                    && run.registry.as_ref().is_none_or(|row| row.origin == Origin::FollowUp);
                (run.lasting_id.is_none() || is_follow_up || !run.has_stopped()).then_some(Time::NEVER)
            }
        }
    }

    /// A cron run has a transcript of its own, and a reset can give a session a new one.
    fn other_transcript(&self, disk: &mut Disk, run: Option<&Run>) -> Result<Option<Transcript>> {
        let since = run.and_then(|run| run.accepted_at).or(self.address.which.since());
        let reach = since.map_or(Reach::RunsSince(Time::NEVER), Reach::RunsSince);
        if let Some(row) = run.and_then(|run| run.task(TaskKind::Cron)) {
            return row.session_id.as_ref().map_or(Ok(None), |id| self.transcript_by_id(disk, id, reach));
        }
        let is_newest = self.address.which == Which::Newest;
        let at = match (run, &self.address.which) {
            (Some(run), _) if !run.has_stopped() => return Ok(None),
            (Some(run), _) if !is_newest && run.row_ends().any(|end| end.outcome.is_bad()) => return Ok(None),
            (Some(run), _) => run.row_ends().filter_map(|end| end.at).min().or(run.accepted_at),
            (None, Which::After(_)) => return Ok(None),
            (None, which) => which.since(),
        };
        let earlier = self.earlier_transcript(disk, at, reach)?;
        // There may have been more resets since that run, with runs between them.
        let replaced = if is_newest && at.is_some() && earlier.is_some() {
            self.earlier_transcript(disk, None, reach)?
        } else {
            None
        };
        Ok(replaced.filter(|replaced| replaced.message_count > 0).or(earlier))
    }

    /// The transcript that the session had at `at`, or with no time, the last one with a run before its present one.
    fn earlier_transcript(&self, disk: &mut Disk, at: Option<Time>, reach: Reach) -> Result<Option<Transcript>> {
        let Some((store, entry)) = &self.entry else { return Ok(None) };
        let mut earlier = self.stores[*store].earlier_transcript(disk, &self.address.key, entry, at, reach)?;
        if let Some(earlier) = &mut earlier {
            earlier.messages.push(Message { at: None, run_id: None, body: Body::Reset });
        }
        Ok(earlier)
    }

    /// Drops what the entry says of a turn, as that is about the present transcript.
    fn set_other_transcript(&mut self, disk: &mut Disk, transcript: Transcript) {
        let without_turn = |session| Session { lifecycle: None, usage: None, queue: Some(Vec::new()), ..session };
        self.facts.session = self.facts.session.take().map(without_turn);
        self.set_transcript(disk, transcript);
    }

    fn read_transcript(&mut self, disk: &mut Disk, reach: Reach) -> Result<()> {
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

    fn transcript_by_id(&self, disk: &mut Disk, id: &str, reach: Reach) -> Result<Option<Transcript>> {
        self.stores.iter().find_map(|store| store.transcript_by_id(disk, id, reach).transpose()).transpose()
    }

    fn set_transcript(&mut self, disk: &mut Disk, mut transcript: Transcript) {
        // A release that keeps its queue on disk no longer runs the exchange.
        if self.entry.as_ref().is_none_or(|(_, entry)| entry.session.queue.is_none()) {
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
