//! Takes a transcript's events, newest first, until it has enough. What it keeps is bounded in bytes.

use std::ops::ControlFlow;

use super::event;
use crate::facts::{Body, Message, Prompt, Stop, Transcript};
use crate::time::Time;

/// How many messages are read in search of a run's start, and are kept of a long stretch of tool calls.
const MESSAGES: usize = 400;
/// Of the text between tool calls only the latest is kept whole, and this much of the rest.
const NARRATION_BYTES: usize = 256;
const KEPT_BYTES: usize = 8 << 20;
/// How far `Reach::WithoutWork` goes, however recent the events are.
const WITHOUT_WORK_BYTES: usize = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The last thing said, and what led straight up to it.
    LastAnswer,
    /// The runs since this time, with the start of the one that was then under way.
    RunsSince(Time),
    /// The same, with the runs that the host has taken off the conversation.
    AllBranchesSince(Time),
    /// What was said and what the tools reported of other sessions since this time, without the work between.
    WithoutWork(Time),
}

pub struct Tail {
    reach: Reach,
    newest_first: Vec<Message>,
    read_bytes: usize,
    kept_bytes: usize,
    /// How many messages were taken from before the time in `reach`.
    earlier: usize,
    has_text: bool,
    /// Two final messages in a row can only be told apart by the prompt before them.
    needs_prompt: bool,
}

impl Tail {
    pub fn new(reach: Reach) -> Self {
        Self {
            reach,
            newest_first: Vec::new(),
            read_bytes: 0,
            kept_bytes: 0,
            earlier: 0,
            has_text: false,
            needs_prompt: false,
        }
    }

    /// `None` is an event whose body is gone.
    pub fn take(&mut self, event: Option<&[u8]>) -> ControlFlow<()> {
        self.read_bytes += event.map_or(0, <[u8]>::len);
        match event.map(event::parse) {
            Some(Ok(Some(message))) => self.push(message),
            Some(Ok(None)) => ControlFlow::Continue(()),
            Some(Err(_)) | None => self.push(Message::GAP),
        }
    }

    pub fn push(&mut self, message: Message) -> ControlFlow<()> {
        let is_work = message.is_tool_traffic()
            && message.receipt().is_none()
            && !matches!(message.body, Body::Yield | Body::Delivered(_));
        let since = match self.reach {
            Reach::WithoutWork(since)
                if message.is_before(since) || self.read_bytes > WITHOUT_WORK_BYTES || self.kept_bytes > KEPT_BYTES =>
            {
                return ControlFlow::Break(());
            }
            Reach::WithoutWork(_) if is_work => return ControlFlow::Continue(()),
            Reach::WithoutWork(since) | Reach::RunsSince(since) | Reach::AllBranchesSince(since) => since,
            Reach::LastAnswer => Time::NEVER,
        };
        if message.is_before(since) || (message.at.is_none() && (self.earlier > 0 || since == Time::NEVER)) {
            if self.starts_run_after(&message) {
                return ControlFlow::Break(());
            }
            self.earlier += 1;
        }
        let is_enough =
            self.earlier >= MESSAGES || (self.reach == Reach::LastAnswer && self.completes_last_answer(&message));
        if !(is_work && self.is_deep_in_work()) {
            self.keep(message);
        }
        if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Whether the message after this one began a run. Between tool calls or after a yield it may continue one.
    /// A copy can be written a turn late, and only the text that it repeats shows whose it is.
    fn starts_run_after(&self, message: &Message) -> bool {
        let mut later = self.newest_first.iter().rev();
        later.next().and_then(Message::prompt) == Some(&Prompt::Fresh)
            && !message.is_tool_traffic()
            && !message.is_copy()
            && !later.take_while(|later| later.prompt().is_none()).any(Message::is_copy)
    }

    fn completes_last_answer(&mut self, message: &Message) -> bool {
        let follows_final = self.newest_first.last().is_some_and(|later| later.final_text().is_some());
        self.needs_prompt =
            message.prompt().is_none() && (self.needs_prompt || (follows_final && message.final_text().is_some()));
        // A run that ends without a word may have spoken through a tool.
        let is_answer =
            |later: &Message| !later.is_copy() && later.answer().is_some_and(|answer| answer.text().is_some());
        matches!(message.body, Body::ToolResult(_)) && !self.needs_prompt && self.newest_first.iter().any(is_answer)
    }

    fn is_deep_in_work(&self) -> bool {
        self.newest_first.len() >= MESSAGES
            && self.newest_first[self.newest_first.len() - MESSAGES..].iter().all(Message::is_tool_traffic)
    }

    fn keep(&mut self, mut message: Message) {
        if let Body::Reply(reply) = &mut message.body {
            if self.has_text && reply.stop == Stop::ToolUse && reply.calls.iter().all(|call| call.speech.is_none()) {
                reply.text = reply.text[..reply.text.floor_char_boundary(NARRATION_BYTES)].into();
            }
            self.has_text |= !reply.text.is_empty();
        }
        self.kept_bytes += size(&message);
        self.newest_first.push(message);
        // A read that goes this far back is for a run at its far end.
        if self.kept_bytes > KEPT_BYTES
            && self.newest_first.len() >= 4 * MESSAGES
            && !matches!(self.reach, Reach::WithoutWork(_))
        {
            self.kept_bytes -= self.newest_first.drain(..2 * MESSAGES).map(|dropped| size(&dropped)).sum::<usize>();
        }
    }

    pub fn finish(mut self, message_count: usize) -> Transcript {
        self.newest_first.reverse();
        Transcript { messages: self.newest_first, message_count, ..Transcript::default() }
    }
}

fn size(message: &Message) -> usize {
    let text = match &message.body {
        Body::Prompt(_, text) | Body::Delivered(text) => text.len(),
        Body::Reply(reply) => reply.text.len(),
        _ => 0,
    };
    size_of::<Message>() + text
}
