//! After `sessions_send`, releases up to 2026.8 go on passing replies between the two sessions. Those prompts
//! are marked just like the real one, and differ only in being something that one side has *said*.

use std::time::Duration;

use crate::facts::{Body, Message, Prompt};
use crate::key::SessionKey;
use crate::time::Time;

/// The host gives each step of the exchange a minute at most.
const STEP: Duration = Duration::from_mins(3);

pub fn mark_automatic(tail: &mut [Message], mut messages_of: impl FnMut(&SessionKey, Time) -> Vec<Message>) {
    let mut sent_at = None;
    for index in 0..tail.len() {
        let (earlier, [message, ..]) = tail.split_at_mut(index) else { continue };
        let (Body::Prompt(kind, text), Some(at)) = (&mut message.body, message.at) else { continue };
        let Prompt::Sent(sender) = &*kind else { continue };
        let answered_at = earlier.iter().rfind(|said| said.final_text().is_some()).and_then(|said| said.at);
        let is_automatic = answered_at.filter(|answered| at.is_within(STEP, *answered)).is_some_and(|answered| {
            // If the sender has nothing new to say, the host passes on what it said around the real send.
            let mut senders = messages_of(sender, sent_at.unwrap_or(answered) - STEP);
            senders.retain(|said| said.at <= Some(at));
            let was_passed_a_reply = senders.iter().any(|said| matches!(said.body, Body::Prompt(Prompt::Sent(_), _)));
            was_passed_a_reply && senders.iter().chain(&*earlier).any(|said| repeats(text, said))
        });
        if is_automatic {
            *kind = Prompt::Automatic;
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
