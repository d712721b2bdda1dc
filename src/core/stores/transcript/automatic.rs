//! After `sessions_send`, releases up to 2026.8 go on passing each side's reply to the other. Those prompts
//! look just like the real one, except that each is something that the sender *said* rather than sent.

use std::time::Duration;

use crate::facts::{Body, Message, Prompt};
use crate::key::SessionKey;
use crate::time::Time;

/// The host gives each step of the exchange a minute at most.
const STEP: Duration = Duration::from_mins(3);

pub fn mark_automatic(tail: &mut [Message], mut messages_of: impl FnMut(&SessionKey, Time) -> Vec<Message>) {
    let mut answered_at = None;
    for message in tail {
        if message.final_text().is_some() {
            answered_at = message.at;
        }
        let (Body::Prompt(kind, text), Some(answered_at), Some(at)) = (&mut message.body, answered_at, message.at)
        else {
            continue;
        };
        let Prompt::Sent(sender) = &*kind else { continue };
        let is_relayed = |said: &Message| {
            let rest = said
                .final_text()
                .filter(|said| !said.is_empty())
                .and_then(|said| text.trim_end().strip_suffix(said.trim()));
            said.at <= Some(at) && rest.is_some_and(|header| header.ends_with('\n'))
        };
        if at.is_within(STEP, answered_at) && messages_of(sender, answered_at).iter().any(is_relayed) {
            *kind = Prompt::Automatic;
        }
    }
}
