//! Parses JSON as JavaScript writes it.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

/// Text that `serde_json` accepts. Writers that cut a string inside an emoji leave half of a surrogate
/// pair, as an escape, which JavaScript reads back and Rust refuses.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    let mut text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    let finder = memchr::memmem::Finder::new(b"\\u");
    let mut at = 0;
    while let Some(found) = finder.find(&text.as_bytes()[at..]) {
        let start = at + found;
        let is_escape = text.as_bytes()[..start].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0;
        at = start + 2;
        match (code_unit(&text, start).filter(|_| is_escape), code_unit(&text, start + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at = start + 12,
            (Some(0xD800..=0xDFFF), _) => text.to_mut().replace_range(start + 2..start + 6, "fffd"),
            _ => {}
        }
    }
    text
}

fn code_unit(text: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

/// Like `serde_json::from_str`, but it does not take an array for a struct.
pub fn object<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<T> {
    if text.trim_start().starts_with('[') {
        return Err(serde::de::Error::custom("expected an object, not an array"));
    }
    serde_json::from_str(text)
}

/// A value that comes in several forms, if it has this one.
pub fn as_form<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lone_surrogates_are_replaced() {
        for (written, read) in [
            (r#""a\ud83d...""#, "a\u{fffd}..."),
            (r#""\ude00\ud83d\ud83d\ude00""#, "\u{fffd}\u{fffd}😀"),
            (r#""\\ud83d \\\uD83D""#, "\\ud83d \\\u{fffd}"),
            (r#""\u00e9""#, "é"),
        ] {
            assert_eq!(serde_json::from_str::<String>(&super::text(written.as_bytes())).unwrap(), read);
        }
    }
}
