//! Turns each of OpenClaw's formats into [`Facts`]. Stores know formats and make no decisions.

pub mod acpx;
mod catalog;
pub mod gateway;
pub mod registry;
mod search;
pub mod sessions;
pub mod tasks;
mod transcript;

use std::sync::Arc;

pub use self::search::{Found, Search, SearchQuestion};
use self::sessions::{Entry, Sessions};
use self::transcript::Reach;
use crate::disk::Disk;
use crate::engine::Question;
use crate::facts::{Body, Facts, Message, Pin, Transcript};
use crate::home::{Home, Layout};
use crate::key::SessionKey;
use crate::time::Time;
use crate::{Result, verdict};

/// Everything that the stores say of one session.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FactsQuestion {
    pub home: Arc<Home>,
    pub key: SessionKey,
    pub pin: Option<Pin>,
}

impl Question for FactsQuestion {
    type Answer = Facts;

    /// Reads in the reverse of the order in which the host writes, so an end is never seen without its text or its cause.
    fn ask(&self, disk: &mut Disk) -> Result<Facts> {
        let layout = Layout::read(disk, &self.home);
        let mut facts = Facts::new(self.key.clone());
        let registry = registry::open(disk, &layout)?;
        if let Some(registry) = &registry {
            facts.runs = registry.runs(disk, &self.key)?;
            facts.file = (!facts.runs.is_empty()).then(|| registry.path().into());
        }
        let stores = sessions::open(disk, &layout, self.key.agent().unwrap_or_default())?;
        let found = sessions::find(disk, &stores, &self.key)?;
        facts.session = found.as_ref().map(|(_, entry)| entry.session.clone());
        if let Some(ledger) = tasks::open(disk, &layout)? {
            facts.tasks = tasks::of_session(disk, &ledger, &self.key)?;
            facts.file = facts.file.or_else(|| (!facts.tasks.is_empty()).then(|| ledger.path.to_path_buf()));
        }
        // Before the transcript, so that a message that arrives in between shows in one of the two.
        facts.has_unread_send = disk.unwatched(|disk| has_unread_send(disk, &layout, &facts)).unwrap_or(false);
        self.read_transcript(disk, &stores, found.as_ref(), &mut facts)?;
        transcript::mark_automatic(&mut facts.transcript.tail, |sender, since| {
            messages_since(disk, &layout, sender, since).unwrap_or_default()
        });

        let has_yielded = facts.transcript.tail.iter().any(|message| message.body == Body::Yield);
        if let Some(registry) = registry.filter(|_| has_yielded || !facts.runs.is_empty()) {
            facts.children = registry.children(disk, &self.key)?;
        }
        if self.key.is_acp() || !facts.is_known_to_host() {
            match acpx::read(disk, &layout, &self.key) {
                Ok(Some((path, record))) => (facts.file, facts.record) = (Some(path), Some(record)),
                Err(error) if !facts.is_known_to_host() => return Err(error),
                _ => {}
            }
        }
        if verdict::may_be_lost(&facts, self.pin.as_ref()) {
            facts.gateway = disk.unwatched(|disk| gateway::read(disk, &layout, &facts));
        }
        // A wait holds these for as long as it lasts.
        facts.runs.shrink_to_fit();
        facts.tasks.shrink_to_fit();
        facts.transcript.tail.shrink_to_fit();
        Ok(facts)
    }
}

impl FactsQuestion {
    fn read_transcript(
        &self,
        disk: &mut Disk,
        stores: &[Box<dyn Sessions>],
        found: Option<&(&dyn Sessions, Entry)>,
        facts: &mut Facts,
    ) -> Result<()> {
        let mut read = |facts: &mut Facts, reach| -> Result<()> {
            if let Some((store, entry)) = found {
                facts.file.get_or_insert_with(|| store.path().into());
                facts.transcript = store.transcript(disk, entry, reach)?;
                return Ok(());
            }
            for store in stores {
                if let Some(archived) = store.archive(disk, facts, reach)? {
                    facts.file.get_or_insert_with(|| store.path().into());
                    facts.transcript = archived;
                    break;
                }
            }
            Ok(())
        };
        read(facts, Reach::LastAnswer)?;
        if let Some(earlier) = self.pin.as_ref().filter(|pin| !verdict::is_newest(facts, &pin.run_id)) {
            read(facts, Reach::Since(earlier.since))?;
        }
        Ok(())
    }
}

fn has_unread_send(disk: &mut Disk, layout: &Layout, facts: &Facts) -> Option<bool> {
    let (sender, since) = verdict::possible_sender(facts, Time::now())?;
    let senders = messages_since(disk, layout, sender, since).ok()?;
    let recipients = || messages_since(disk, layout, &facts.key, since).unwrap_or_default();
    Some(transcript::sends::has_unread(&facts.key, &senders, recipients))
}

/// A session's messages from some time on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MessagesQuestion {
    pub home: Arc<Home>,
    pub key: SessionKey,
    pub since: Time,
}

impl Question for MessagesQuestion {
    type Answer = Vec<Message>;

    fn ask(&self, disk: &mut Disk) -> Result<Vec<Message>> {
        let layout = Layout::read(disk, &self.home);
        messages_since(disk, &layout, &self.key, self.since)
    }
}

fn messages_since(disk: &mut Disk, layout: &Layout, key: &SessionKey, since: Time) -> Result<Vec<Message>> {
    let stores = sessions::open(disk, layout, key.agent().unwrap_or_default())?;
    let transcript = match sessions::find(disk, &stores, key)? {
        Some((store, entry)) => store.transcript(disk, &entry, Reach::Since(since))?,
        None => Transcript::default(),
    };
    Ok(transcript.tail)
}
