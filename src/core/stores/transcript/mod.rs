//! Transcripts, read from the end and only as far back as needed.

pub mod archive;
mod automatic;
mod event;
pub mod jsonl;
pub mod sends;
pub mod table;

use std::ops::ControlFlow;

pub use automatic::mark_automatic;
pub use event::PROMPT_OF_RUN;

use crate::facts::{Answer, Body, Message, Prompt, Transcript};
use crate::time::Time;

/// Bounds the search for the last answer in a transcript that has none.
const LAST_ANSWER_MESSAGES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    LastAnswer,
    Since(Time),
}

/// The host marks a copy of an answer that it has cut: one way up to 2026.7, and another since.
pub fn answer_from_copy(text: &str) -> Answer {
    let is_cut = text.contains("...(truncated)...") || text.contains("[truncated:") || text.ends_with('…');
    Answer::new(text.into(), is_cut)
}

/// Takes events, newest first, until it has enough.
struct Tail {
    reach: Reach,
    newest_first: Vec<Message>,
    has_text: bool,
    /// Two final messages in a row can only be told apart by the prompt before them.
    needs_prompt: bool,
}

impl Tail {
    fn new(reach: Reach) -> Self {
        Self { reach, newest_first: Vec::new(), has_text: false, needs_prompt: false }
    }

    /// `None` is an event whose body is gone.
    fn take(&mut self, event: Option<&[u8]>) -> ControlFlow<()> {
        match event.map(event::parse) {
            Some(Ok(Some(message))) => self.push(message),
            Some(Ok(None)) => ControlFlow::Continue(()),
            Some(Err(_)) | None => self.push(Message::GAP),
        }
    }

    fn push(&mut self, message: Message) -> ControlFlow<()> {
        let is_enough = match self.reach {
            Reach::Since(since) if message.is_before(since) => return ControlFlow::Break(()),
            Reach::Since(_) => false,
            Reach::LastAnswer => self.completes_last_answer(&message),
        };
        self.newest_first.push(message);
        if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn completes_last_answer(&mut self, message: &Message) -> bool {
        let follows_final = self.newest_first.last().is_some_and(|later| later.final_text().is_some());
        match &message.body {
            Body::Prompt(Prompt::Fresh, _) => return true,
            Body::Prompt(..) => self.needs_prompt = false,
            Body::Reply(_, text) => {
                self.has_text |= !text.is_empty();
                self.needs_prompt |= follows_final && message.final_text().is_some();
            }
            Body::Yield | Body::ToolResult(_) | Body::Receipt(_) | Body::Gap => {}
        }
        let is_past_answer = self.has_text && message.is_tool_traffic() && !self.needs_prompt;
        is_past_answer || self.newest_first.len() >= LAST_ANSWER_MESSAGES
    }

    fn finish(mut self, message_count: usize) -> Transcript {
        self.newest_first.reverse();
        Transcript { tail: self.newest_first, message_count }
    }
}
