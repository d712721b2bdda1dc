//! Everything that is printed. A child's text never reaches a terminal with its control characters.

pub mod live;
pub mod results;
pub mod table;

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use console::Style;
use serde::Serialize;
use sessions_wait_core::report::Report;

use crate::exit::Exit;

/// A reader that has gone away, as `head` does, is no error. Any other failure would lose the result.
pub fn print(text: &str) {
    let mut stdout = io::stdout().lock();
    if let Err(error) = writeln!(stdout, "{text}").and_then(|()| stdout.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        note(&format!("Cannot write the output: {error}."));
        std::process::exit(Exit::Unreadable.code().into());
    }
}

/// Byte for byte into a pipe or a file.
pub fn print_untrusted(text: &str) {
    if io::stdout().is_terminal() { print(&harmless(text)) } else { print(text) }
}

pub fn print_json(value: &impl Serialize) {
    let json = serde_json::to_string(value).unwrap_or_default();
    // JSON escapes only some control characters by itself.
    let escape = |mut text: String, letter: char| {
        if drives_terminal(letter) {
            let _ = write!(text, "\\u{:04x}", u32::from(letter));
        } else {
            text.push(letter)
        }
        text
    };
    print(&json.chars().fold(String::with_capacity(json.len()), escape));
}

pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "sessions-wait: {}", harmless(text));
}

/// Control characters, and those that reorder a line.
fn drives_terminal(letter: char) -> bool {
    (letter.is_control() && !matches!(letter, '\n' | '\t'))
        || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn harmless(text: &str) -> String {
    text.replace("\r\n", "\n").replace(drives_terminal, "\u{fffd}")
}

pub fn one_line(text: &str) -> String {
    harmless(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The outcome, else the phase, else the status, as JSON spells it.
pub fn state_of(report: &Report) -> String {
    let word = match report {
        Report::Closed(closed) => serde_json::to_value(closed.outcome),
        Report::Timeout { unfinished, .. } | Report::Running(unfinished) => serde_json::to_value(unfinished.phase),
        other => serde_json::to_value(other).map(|mut report| report["status"].take()),
    };
    word.ok().and_then(|word| word.as_str().map(String::from)).unwrap_or_default()
}

/// `console` leaves the colour out in a pipe, and under `NO_COLOR`.
pub fn style_of(report: &Report) -> Style {
    match Exit::of_report(report) {
        Exit::Ok => Style::new().green(),
        Exit::Unfinished => Style::new().cyan(),
        Exit::Unknown => Style::new().yellow(),
        _ => Style::new().red(),
    }
}

pub fn short_duration(length: Duration) -> String {
    match length.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d{:02}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}
