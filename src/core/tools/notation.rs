//! How a reply is written as JSON.
//!
//! 2026.9 masks secrets in a tool's text once more, as plain text. A pattern such as `token=…` then runs on to the
//! next real space, over escaped line breaks and into the next report. The escaped notation is the same JSON with
//! escapes for the characters that start those patterns. It hides no secret, as each string has been masked by then.

use std::io;

use serde::Serialize;
use serde_json::ser::Formatter;

use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Plain,
    Escaped,
}

impl Notation {
    pub fn write(self, value: &impl Serialize) -> Result<String> {
        let mut json = Vec::new();
        let written = value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, self));
        written.ok().and_then(|()| String::from_utf8(json).ok()).ok_or(Error::Internal("a report is no JSON".into()))
    }

    /// The room to leave for a host that still masks something, which can lengthen a text.
    pub fn margin(self) -> usize {
        if self == Self::Plain { 1 } else { 200 }
    }

    /// The most that a character of a string takes, if it is one that may be escaped.
    pub fn escaped_length(self, letter: char) -> Option<usize> {
        match letter {
            '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => Some(2),
            '\0'..='\u{1f}' => Some(6),
            '=' | ':' | '-' if self == Self::Escaped => Some(6),
            _ => None,
        }
    }
}

impl Formatter for Notation {
    fn write_string_fragment<W: ?Sized + io::Write>(&mut self, writer: &mut W, text: &str) -> io::Result<()> {
        if *self == Self::Plain {
            return writer.write_all(text.as_bytes());
        }
        text.split_inclusive(' ').try_for_each(|word| {
            // A model has to pass keys back.
            let colon = if word.starts_with("agent:") { ":" } else { r"\u003a" };
            writer.write_all(word.replace('=', r"\u003d").replace(':', colon).replace("--", r"-\u002d").as_bytes())
        })
    }
}
