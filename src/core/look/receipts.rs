//! What one session's transcript says of others: its receipts for spawns, sends and waits.

use std::sync::Arc;

use crate::Result;
use crate::disk::Disk;
use crate::engine::Question;
use crate::facts::{Facts, Message, Receipt};
use crate::home::{Home, Layout};
use crate::key::SessionKey;
use crate::runs::exchange;
use crate::stores::sessions;
use crate::stores::transcript::Reach;
use crate::time::Time;
use crate::verdict::holds::NEXT_TURN_OR_FAILURE;

/// A session's receipts from some time on, each with its own time.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ReceiptsQuestion {
    pub home: Arc<Home>,
    pub key: SessionKey,
    pub since: Time,
}

impl Question for ReceiptsQuestion {
    type Answer = Vec<(Time, Receipt)>;

    fn ask(&self, disk: &mut Disk) -> Result<Self::Answer> {
        let layout = Layout::read(disk, &self.home);
        read(disk, &layout, &self.key, self.since)
    }
}

pub fn read(disk: &mut Disk, layout: &Layout, key: &SessionKey, time: Time) -> Result<Vec<(Time, Receipt)>> {
    Ok(messages_since(disk, layout, key, time)?
        .iter()
        .filter_map(|message| message.at.zip(message.receipt().cloned()))
        .collect())
}

pub fn messages_since(disk: &mut Disk, layout: &Layout, key: &SessionKey, since: Time) -> Result<Vec<Message>> {
    let stores = sessions::open(disk, layout, key.agent().unwrap_or_default())?;
    let Some((store, entry)) = sessions::find(disk, &stores, key)? else { return Ok(Vec::new()) };
    Ok(stores[store].transcript(disk, &entry, Reach::WithoutWork(since))?.messages)
}

/// Whether a child's parent has sent it a message that only the gateway's memory holds. That matters just after an
/// end, or if the message's turn may have failed to start.
pub fn has_unread_send(disk: &mut Disk, layout: &Layout, facts: &Facts) -> bool {
    let mut has_unread = || {
        let lifecycle = facts.lifecycle().filter(|lifecycle| lifecycle.run_id.is_none() && !facts.key.is_acp())?;
        let (row, parent) = (facts.registry.first()?, facts.parent()?);
        let ended_at = row.end.as_ref()?.at.max(lifecycle.ended_at)?;
        let matters =
            ended_at.is_within(NEXT_TURN_OR_FAILURE, Time::now()) || exchange::failed_after_success(lifecycle, facts);
        // What was sent before a reset went to another transcript.
        let since = facts.session.as_ref()?.begun_at.max(Some(row.created_at))?;
        let senders = matters.then(|| messages_since(disk, layout, parent, since))?.ok()?;
        Some(exchange::has_unread(&facts.key, &senders, || {
            messages_since(disk, layout, &facts.key, since).unwrap_or_default()
        }))
    };
    has_unread() == Some(true)
}
