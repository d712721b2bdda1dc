//! Pages of a result. Offsets count code points, so pages join exactly in any language.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Closed, Report};
use crate::{Error, Result};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Page {
    /// The length of the whole result in code points, if this is only a page of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_chars: Option<usize>,
    /// Where the next page starts, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    /// The run's final answer, for `ok` and `unknown`. Lists leave it out.
    #[schemars(extend("x-nullable" = true))]
    pub result: Option<String>,
}

impl Page {
    pub fn whole(result: Option<String>) -> Self {
        Self { result_chars: None, next_offset: None, result }
    }
}

/// Cuts the results from `offset` on to `room` code points in all. What short ones leave goes to the long ones.
/// With neither, they stay whole.
pub fn cut(reports: &mut [Report], offset: Option<usize>, room: Option<usize>) -> Result<()> {
    if offset.is_none() && room.is_none() {
        return Ok(());
    }
    let (offset, mut room) = (offset.unwrap_or(0), room.unwrap_or(usize::MAX));
    let mut results: Vec<_> = reports.iter_mut().filter_map(with_length).collect();
    results.sort_by_key(|(length, _)| *length);
    let count = results.len();
    for (index, (length, closed)) in results.into_iter().enumerate() {
        let Some(Page { result: Some(text), result_chars, next_offset }) = &mut closed.page else { continue };
        let taken = chars_from(offset, length)?.min(room / (count - index));
        room -= taken;
        *text = text.chars().skip(offset).take(taken).collect();
        *result_chars = (taken < length).then_some(length);
        *next_offset = (offset + taken < length).then_some(offset + taken);
        if let Some(next) = next_offset {
            let target = &closed.about.lasting_name;
            closed.about.hint = Some(format!("The result goes on: check {target:?} with resultOffset {next}."));
        }
    }
    Ok(())
}

fn with_length(report: &mut Report) -> Option<(usize, &mut Closed)> {
    let Report::Closed(closed) = report else { return None };
    Some((closed.page.as_ref()?.result.as_ref()?.chars().count(), closed))
}

/// How much of a text is left from `offset` on.
pub fn chars_from(offset: usize, length: usize) -> Result<usize> {
    length.checked_sub(offset).ok_or_else(|| {
        Error::InvalidArgument(format!(
            "The result offset {offset} is past the end of the result, which has {length} characters."
        ))
    })
}
