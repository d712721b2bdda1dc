//! Fits a reply into what the host passes to a model uncut. Results are paged, and in a large group the
//! other fields give way first.

use super::notation::Notation;
use crate::report::page::{self, Budget};
use crate::report::{Reply, Report, clip};
use crate::{Error, Result, limits};

/// The host's own masking of secrets can lengthen a text a little.
const ROOM: usize = limits::TOOL_TEXT - 200;
/// Results get at least this much before other fields are spared.
const LEAST_FOR_RESULTS: usize = 5000;
const PAGING_HINT: &str = "Where next_offset is given, read on with sessions_check: the run_id (else the key) as session_key, and next_offset as result_offset.";

/// Each level drops what the one before it did, and more.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Detail {
    Full,
    FewArtifacts,
    NoReceipts,
    NoAdvice,
    Bare,
}

pub fn to_text(mut reply: Reply, offset: usize, notation: Notation) -> Result<String> {
    let mut text = notation.write(&reply)?;
    if offset == 0 && units(&text) <= ROOM {
        return Ok(text);
    }
    let wanted = reply
        .reports()
        .iter()
        .filter_map(result)
        .map(|result| result.chars().take(LEAST_FOR_RESULTS).count())
        .sum::<usize>();
    for detail in [Detail::Full, Detail::FewArtifacts, Detail::NoReceipts, Detail::NoAdvice, Detail::Bare] {
        reduce(&mut reply, detail);
        // With no room at all, every result has its paging fields, and so this is the most that the rest can take.
        let left =
            ROOM.saturating_sub(units(&paged(&reply, offset, 0, detail, notation)?) + reply.reports().len() * 16);
        if left >= wanted.clamp(1, LEAST_FOR_RESULTS) || (detail >= Detail::NoAdvice && left > 0) {
            text = paged(&reply, offset, left, detail, notation)?;
            break;
        }
    }
    if units(&text) > ROOM {
        return Err(Error::ArgumentLimit(
            "The reply would pass the limit of 16,000 characters. Name fewer sessions.".into(),
        ));
    }
    Ok(text)
}

fn paged(reply: &Reply, offset: usize, total: usize, detail: Detail, notation: Notation) -> Result<String> {
    let mut reply = reply.clone();
    let advise = |target: &str, offset| {
        (detail < Detail::NoAdvice).then(|| {
            format!("The result goes on: call sessions_check with session_key {target} and result_offset {offset}.")
        })
    };
    page::cut(reply.reports_mut(), offset, Budget { total, cost: notation.cost() }, advise)?;
    notation.write(&reply)
}

fn reduce(reply: &mut Reply, detail: Detail) {
    if let (Reply::Group(group), Detail::NoAdvice) = (&mut *reply, detail) {
        group.hint = Some(group.hint.iter().map(String::as_str).chain([PAGING_HINT]).collect::<Vec<_>>().join(" "));
    }
    let (artifacts, text_chars) = match detail {
        Detail::Full => return,
        Detail::FewArtifacts => (40, 1000),
        Detail::NoReceipts => (5, 200),
        Detail::NoAdvice => (0, 60),
        Detail::Bare => (0, 24),
    };
    for report in reply.reports_mut() {
        reduce_one(report, detail, artifacts, text_chars);
    }
}

fn reduce_one(report: &mut Report, detail: Detail, most_artifacts: usize, text_chars: usize) {
    let is_terse = detail >= Detail::NoAdvice;
    if let Some(about) = report.about_mut().filter(|_| detail >= Detail::NoReceipts) {
        (about.place, about.last_used_at) = (None, None);
        (about.parent, about.model, about.started_at) = (None, None, None);
        [&mut about.label, &mut about.last_message].into_iter().flatten().for_each(|text| clip(text, text_chars));
        if is_terse {
            (about.hint, about.last_message, about.waited_seconds) = (None, None, None);
            about.run_id.take_if(|id| **id != about.lasting_name);
        }
        if detail == Detail::Bare {
            (about.label, about.idle_seconds, about.run_id) = (None, None, None);
        }
    }
    match report {
        Report::Closed(closed) => {
            closed.error.iter_mut().for_each(|error| clip(error, text_chars));
            if detail >= Detail::NoReceipts {
                (closed.usage, closed.duration_ms) = (None, None);
            }
            if let Some(artifacts) = &mut closed.artifacts {
                let dropped = artifacts.found.drain(most_artifacts.min(artifacts.found.len())..).count();
                artifacts.left_out = Some(artifacts.left_out.unwrap_or(0) + dropped).filter(|count| *count > 0);
            }
        }
        Report::NotFound { session_key, hint, .. } if is_terse => {
            clip(session_key, text_chars + 40);
            *hint = None;
        }
        Report::Ambiguous { session_key, candidates, hint } if is_terse => {
            clip(session_key, text_chars + 40);
            if let Some(keys) = candidates {
                keys.truncate(if detail == Detail::Bare { 0 } else { 2 });
            }
            *hint = None;
        }
        Report::Error { session_key, error, .. } if is_terse => {
            clip(session_key, text_chars + 40);
            clip(error, text_chars + 40);
        }
        _ => {}
    }
}

fn result(report: &Report) -> Option<&String> {
    if let Report::Closed(closed) = report { closed.page.as_ref()?.result.as_ref() } else { None }
}

/// The host measures text as JavaScript does.
fn units(text: &str) -> usize {
    text.encode_utf16().count()
}
