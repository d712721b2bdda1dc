//! Up to 2026.7 a message that is sent to a busy child waits in the gateway's memory. Its only trace on disk is
//! the receipt in the sender's transcript.

use crate::facts::{Body, Message, Prompt};
use crate::key::SessionKey;

/// Whether the sender has more receipts than the recipient has prompts, over the same span of time.
pub fn has_unread(recipient: &SessionKey, senders: &[Message], recipients: impl FnOnce() -> Vec<Message>) -> bool {
    let sent = senders.iter().filter(|message| matches!(&message.body, Body::Receipt(to) if to == recipient)).count();
    let is_delivery = |message: &&Message| matches!(message.body, Body::Prompt(Prompt::Sent(_), _));
    sent > 0 && sent > recipients().iter().filter(is_delivery).count()
}
