//! A model's text as the host would show it: without the thinking that some models put in tags, the tag around
//! their answer, and directives to the channel. The same marks inside code are text.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

const THINKING: [&str; 6] = ["think", "thinking", "thought", "reasoning", "antthinking", "internal"];
/// No tag or directive is longer.
const MARK_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    StartOfThinking,
    EndOfThinking,
    /// Only the mark itself is hidden.
    Other,
}

pub fn text(written: &str) -> Cow<'_, str> {
    let marks = marks_outside_code(written);
    if marks.is_empty() {
        return written.into();
    }
    let (mut shown, mut thinking, mut depth, mut from) = (String::new(), String::new(), 0_usize, 0);
    for (range, mark) in marks {
        let before = &written[from..range.start];
        (if depth == 0 { &mut shown } else { &mut thinking }).push_str(before);
        from = range.end;
        match mark {
            Mark::StartOfThinking => depth += 1,
            Mark::EndOfThinking if depth > 0 => (depth, thinking) = (depth - 1, String::new()),
            // Some providers leave the opening tag out.
            Mark::EndOfThinking if !before.trim().is_empty() && !written[from..].trim().is_empty() => shown.clear(),
            Mark::EndOfThinking | Mark::Other => {}
        }
    }
    (if depth == 0 { &mut shown } else { &mut thinking }).push_str(&written[from..]);
    // Thinking that never ends is shown if there is nothing else.
    (if shown.trim().is_empty() { thinking } else { shown }).trim().to_owned().into()
}

fn marks_outside_code(text: &str) -> Vec<(Range<usize>, Mark)> {
    let mut marks: Vec<(Range<usize>, Mark)> = Vec::new();
    for start in memchr::memchr2_iter(b'<', b'[', text.as_bytes()) {
        let rest = &text[start..text.floor_char_boundary(start + MARK_BYTES)];
        if let Some((length, mark)) = tag(rest).or_else(|| directive(rest))
            && marks.last().is_none_or(|(last, _)| last.end <= start)
        {
            marks.push((start..start + length, mark));
        }
    }
    if !marks.is_empty() {
        // As Markdown, a tag at the start of a line would begin a block of HTML, with no code in it.
        let without_tags = text.replace('<', "x");
        let is_code = |(event, _): &(Event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
        let code: Vec<_> =
            Parser::new(&without_tags).into_offset_iter().filter(is_code).map(|(_, range)| range).collect();
        marks.retain(|(mark, _)| {
            !code
                .get(code.partition_point(|code| code.end <= mark.start))
                .is_some_and(|code| code.contains(&mark.start))
        });
    }
    marks
}

/// The length and meaning of the tag at the start of `text`.
fn tag(text: &str) -> Option<(usize, Mark)> {
    let (inside, _) = text.strip_prefix('<')?.split_once('>').filter(|(inside, _)| !inside.contains('<'))?;
    let closed = inside.trim_start().strip_prefix('/');
    let name = closed
        .unwrap_or(inside)
        .split(|letter: char| letter.is_whitespace() || letter == '/')
        .find(|word| !word.is_empty())?;
    let name = name.rsplit(':').next()?.to_ascii_lowercase();
    let mark = match (THINKING.contains(&&*name), closed) {
        (false, _) if name != "final" => return None,
        (true, None) if !inside.ends_with('/') => Mark::StartOfThinking,
        (true, Some(_)) => Mark::EndOfThinking,
        _ => Mark::Other,
    };
    Some((inside.len() + 2, mark))
}

fn directive(text: &str) -> Option<(usize, Mark)> {
    let (inside, _) = text.strip_prefix("[[")?.split_once("]]")?;
    let word = inside.split(':').next()?.trim().to_ascii_lowercase();
    let is_known =
        if inside.contains(':') { word == "reply_to" } else { word == "reply_to_current" || word == "audio_as_voice" };
    is_known.then_some((inside.len() + 4, Mark::Other))
}

#[cfg(test)]
mod tests {
    #[test]
    fn shows_what_the_host_would() {
        for (written, shown) in [
            ("<think>a</think><final>Seven.</final>", "Seven."),
            ("<think>a</think>\n<THINKING >b</thinking>\nSeven.", "Seven."),
            ("Counting. <thought>a</thought>Seven.", "Counting. Seven."),
            ("Here.\n<final>Seven.", "Here.\nSeven."),
            ("Seven. <think>and then", "Seven."),
            ("<think>Seven.", "Seven."),
            ("<think>a</think>", ""),
            ("a</think>Seven.", "Seven."),
            ("<think>a<think>b</think>c</think>Seven.", "Seven."),
            ("[[reply_to_current]] Seven. [[reply_to: 12]]", "Seven."),
            ("<final>\n```\n<think>a</think>\n```\n</final>", "```\n<think>a</think>\n```"),
        ] {
            assert_eq!(super::text(written), shown, "{written:?}");
        }
        for kept in
            ["Use `<think>` and `[[reply_to_current]]`.", "~~~\n<final>\n~~~", " a < b, [[link]], <finally> ", "<é"]
        {
            assert_eq!(super::text(kept), kept);
        }
    }
}
