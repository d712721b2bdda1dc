//! Up to 2026.8, what `sessions_send` does to a session shows only beside the sender's transcript.
//!
//! A message to a busy session waits in the gateway's memory, and its only trace is the sender's receipt. After
//! the answer, the host goes on passing replies between the two. Those prompts are marked just like the real one,
//! and differ only in being something that one side has *said*.

use std::time::Duration;

use crate::facts::{Body, Facts, Lifecycle, Message, Outcome, Prompt, Receipt, Status};
use crate::key::SessionKey;
use crate::time::Time;

/// Well over the minute that the host allows each step of the exchange.
pub const STEP: Duration = Duration::from_mins(3);

/// Marks the prompts that are steps of the exchange. `messages_of` gives a session's messages from some time on.
pub fn mark_steps(messages: &mut [Message], mut messages_of: impl FnMut(&SessionKey, Time) -> Vec<Message>) {
    let mut sent_at = None;
    for index in 0..messages.len() {
        let (earlier, [message, ..]) = messages.split_at_mut(index) else { continue };
        let (Body::Prompt(kind, text), Some(at)) = (&mut message.body, message.at) else { continue };
        let Prompt::Sent(sender) = &*kind else { continue };
        let answered_at = earlier.iter().rfind(|said| said.final_text().is_some()).and_then(|said| said.at);
        let is_step = answered_at.filter(|answered| at.is_within(STEP, *answered)).is_some_and(|answered| {
            // If the sender has nothing new to say, the host passes on what it said around the real send.
            let mut senders = messages_of(sender, sent_at.unwrap_or(answered) - STEP);
            senders.retain(|said| said.at <= Some(at));
            senders.iter().any(is_delivery) && senders.iter().chain(&*earlier).any(|said| repeats(text, said))
        });
        if is_step {
            *kind = Prompt::Exchange;
        } else {
            sent_at = Some(at);
        }
    }
}

/// Whether a prompt is this message's text under the host's header.
fn repeats(prompt: &str, said: &Message) -> bool {
    let text = said.final_text().map(|text| text.trim()).filter(|text| !text.is_empty());
    text.and_then(|text| prompt.trim_end().strip_suffix(text)).is_some_and(|header| header.ends_with('\n'))
}

fn is_delivery(message: &Message) -> bool {
    matches!(message.prompt(), Some(Prompt::Sent(_)))
}

/// Whether the sender has more receipts than the recipient has prompts, over the same span of time.
pub fn has_unread(recipient: &SessionKey, senders: &[Message], recipients: impl FnOnce() -> Vec<Message>) -> bool {
    let is_receipt = |message: &&Message| matches!(message.receipt(), Some(Receipt::Send(to)) if to == recipient);
    let sent = senders.iter().filter(is_receipt).count();
    sent > 0 && sent > recipients().iter().filter(|message| is_delivery(message)).count()
}

/// Whether the entry tells of a failure that came after the success in the registry.
pub fn failed_after_success(lifecycle: &Lifecycle, facts: &Facts) -> bool {
    let end = facts.registry.first().and_then(|row| row.end.as_ref());
    lifecycle.status == Status::Ended(Outcome::Failed)
        && end.is_some_and(|end| end.outcome == Outcome::Ok && lifecycle.ended_at > end.at)
}
