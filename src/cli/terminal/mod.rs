//! Everything that is printed. A child's text never reaches a terminal with its control characters.

mod branches;
mod columns;
pub mod events;
pub mod live;
pub mod results;
pub mod table;
pub mod units;
pub mod words;

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

use console::Style;
use serde::Serialize;
use sessions_wait_core::report::Report;

use crate::exit::Exit;

/// A reader that has gone away, as `head` does, is no error.
pub fn print(text: &str) {
    try_print(text);
}

/// Says whether anyone still reads. Any other failure would lose the result, and ends the process.
fn try_print(text: &str) -> bool {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            note(&format!("Cannot write the output: {error}."));
            std::process::exit(Exit::Unreadable.code().into());
        }
        written => written.is_ok(),
    }
}

/// Without control characters on a terminal, and byte for byte into a pipe or a file.
pub fn print_untrusted(text: &str) {
    if io::stdout().is_terminal() { print(&harmless(text)) } else { print(text) }
}

pub fn print_json(value: &impl Serialize) {
    print(&json_line(value));
}

fn json_line(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    // JSON escapes only some control characters by itself, and some readers end a line at U+2028.
    let escape = |mut text: String, letter: char| {
        if drives_terminal(letter) || matches!(letter, '\u{2028}' | '\u{2029}') {
            let _ = write!(text, "\\u{:04x}", u32::from(letter));
        } else {
            text.push(letter)
        }
        text
    };
    json.chars().fold(String::with_capacity(json.len()), escape)
}

pub fn note(text: &str) {
    print_to_stderr(&format!("sessions-wait: {}", harmless(text)));
}

/// For text that has already been made harmless.
fn print_to_stderr(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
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

/// `console` leaves the colour out in a pipe, and under `NO_COLOR`.
pub fn style_of(report: &Report) -> Style {
    match Exit::of_report(report) {
        Exit::Ok => Style::new().green(),
        Exit::Unfinished if report.unfinished().is_some_and(|one| one.needs.is_some()) => Style::new().yellow(),
        Exit::Unfinished => Style::new().cyan(),
        Exit::Unknown => Style::new().yellow(),
        _ => Style::new().red(),
    }
}
