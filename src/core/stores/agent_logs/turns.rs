//! Sums a log up, turn by turn. Logs only grow, so each line is read once.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use crate::Error;
use crate::disk::file::Stamp;
use crate::disk::{Disk, json};
use crate::facts::{AgentLog, Usage};
use crate::time::Time;

/// How much of a log's end is read.
pub const WINDOW_BYTES: u64 = 16 << 20;
const TURNS_KEPT: usize = 100;

/// Turns one line into its time and its events.
pub type Parse = fn(&str) -> Option<(Time, Vec<LogEvent>)>;

pub enum LogEvent {
    /// A turn begins, with this text if the line has it.
    Prompt(Option<String>),
    Text(String),
    /// The turn's answer, where the log names it.
    Answer(String),
    ToolCall(String),
    ToolResult,
    Failure(String),
    /// What one reply of the model cost. Several lines in a row may tell of the same reply.
    Spent {
        reply: String,
        input: f64,
        output: f64,
    },
}

#[derive(Clone, Default)]
pub struct Turns {
    inode: u64,
    read_to: u64,
    latest: VecDeque<Turn>,
    last_spent: Option<(String, f64, f64)>,
    /// The session's first prompt, if the log was read from its start.
    pub first_prompt: Option<Arc<str>>,
}

#[derive(Clone)]
struct Turn {
    started_at: Time,
    /// Its start lies before the window, so its counts would be too low.
    is_cut: bool,
    input_tokens: f64,
    output_tokens: f64,
    tool_calls: usize,
    log: AgentLog,
}

impl Turns {
    pub fn read(disk: &mut Disk, path: &Path, parse: Parse) -> Option<Rc<Self>> {
        let read_on = |file, before: Option<&Self>| {
            Self::read_on(file, before, parse).map_err(|error| Error::unreadable(path, error))
        };
        disk.derived(path, read_on).ok()?
    }

    fn read_on(mut file: File, before: Option<&Self>, parse: Parse) -> io::Result<Self> {
        let Stamp { inode, bytes, .. } = Stamp::from(&file.metadata()?);
        let window = bytes.saturating_sub(WINDOW_BYTES)..=bytes;
        let before = before.filter(|before| before.inode == inode && window.contains(&before.read_to));
        let mut log = before.cloned().unwrap_or_else(|| Self { inode, read_to: *window.start(), ..Self::default() });
        file.seek(SeekFrom::Start(log.read_to))?;
        let mut lines = BufReader::new(file.take(bytes - log.read_to));
        let mut line = Vec::new();
        // A line without its end is still being written.
        while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            log.read_to += line.len() as u64;
            if let Some((time, events)) = parse(&json::text(&line)) {
                for event in events {
                    log.add(time, event);
                }
            }
            line.clear();
        }
        Ok(log)
    }

    fn add(&mut self, time: Time, event: LogEvent) {
        let is_prompt = matches!(event, LogEvent::Prompt(_));
        if let (LogEvent::Prompt(text), true) = (&event, self.latest.is_empty()) {
            self.first_prompt = text.as_deref().map(Arc::from);
        }
        if is_prompt || self.latest.is_empty() {
            self.latest.drain(..self.latest.len().saturating_sub(TURNS_KEPT - 1));
            self.latest.push_back(Turn::new(time, !is_prompt));
        }
        let Some(turn) = self.latest.back_mut() else { return };
        let log = &mut turn.log;
        log.last_active_at = Some(time);
        match event {
            LogEvent::Prompt(_) => {}
            LogEvent::Text(text) => {
                let answer = log.answer.as_ref().map(|start| format!("{start}\n{text}").into());
                (log.last_text, log.error) = (Some(text.into()), None);
                log.answer = answer.or_else(|| log.last_text.clone());
            }
            LogEvent::Answer(text) => log.answer = Some(text.into()),
            LogEvent::ToolCall(name) => {
                (log.activity, log.answer, log.error) = (Some(name), None, None);
                turn.tool_calls += 1;
            }
            LogEvent::ToolResult => log.activity = None,
            LogEvent::Failure(error) => (log.error, log.answer) = (Some(error), None),
            LogEvent::Spent { reply, input, output } => {
                let repeated = self.last_spent.take().filter(|(last, ..)| *last == reply);
                let (_, counted_input, counted_output) = repeated.unwrap_or_default();
                turn.input_tokens += input - counted_input;
                turn.output_tokens += output - counted_output;
                self.last_spent = Some((reply, input, output));
            }
        }
    }

    /// The turns that began in the span, as one.
    pub fn between(&self, since: Time, until: Option<Time>) -> Option<AgentLog> {
        let in_span = |turn: &&Turn| turn.started_at >= since && until.is_none_or(|until| turn.started_at <= until);
        let turns: Vec<_> = self.latest.iter().filter(in_span).collect();
        let last = turns.last()?;
        // Claude logs an interruption as one more prompt, which gets no reply.
        let replied = turns.iter().rfind(|turn| turn.has_reply()).unwrap_or(last);
        let is_whole = turns.iter().all(|turn| !turn.is_cut);
        let sum = |tokens: fn(&Turn) -> f64| is_whole.then(|| turns.iter().copied().map(tokens).sum());
        Some(AgentLog {
            last_text: turns.iter().rev().find_map(|turn| turn.log.last_text.clone()),
            last_active_at: last.log.last_active_at,
            tool_calls: is_whole.then(|| turns.iter().map(|turn| turn.tool_calls).sum()),
            usage: Usage::new(sum(|turn| turn.input_tokens), sum(|turn| turn.output_tokens), None),
            ..replied.log.clone()
        })
    }
}

impl Turn {
    fn new(started_at: Time, is_cut: bool) -> Self {
        Self { started_at, is_cut, input_tokens: 0.0, output_tokens: 0.0, tool_calls: 0, log: AgentLog::default() }
    }

    fn has_reply(&self) -> bool {
        self.tool_calls > 0 || self.log.last_text.is_some() || self.log.error.is_some()
    }
}
