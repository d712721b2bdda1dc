//! The one pager. Offsets count code points, so pages join exactly in any language.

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

/// How much room there is, and how much of it a character takes.
#[derive(Clone, Copy)]
pub struct Budget {
    pub total: usize,
    pub cost: fn(char) -> usize,
}

/// Cuts the results from `offset` on to one budget. What short ones leave goes to the long ones.
/// `advise` words the hint for reading on, from the target and the offset to use.
pub fn cut(
    reports: &mut [Report],
    offset: usize,
    budget: Budget,
    advise: impl Fn(&str, usize) -> Option<String>,
) -> Result<()> {
    let mut results: Vec<_> = reports.iter_mut().filter_map(with_text).collect();
    let text_of = |closed: &Closed| {
        closed
            .page
            .as_ref()
            .and_then(|page| page.result.as_ref())
            .map(|text| text.chars().take(budget.total).map(budget.cost).sum::<usize>())
    };
    results.sort_by_cached_key(|closed| text_of(closed));
    let (mut left, count) = (budget.total, results.len());
    for (index, closed) in results.into_iter().enumerate() {
        let Some(page) = &mut closed.page else { continue };
        left -= cut_one(page, offset, Budget { total: left / (count - index), ..budget })?;
        if let Some(next) = page.next_offset {
            closed.about.hint = advise(&closed.about.lasting_name, next);
        }
    }
    Ok(())
}

fn with_text(report: &mut Report) -> Option<&mut Closed> {
    let Report::Closed(closed) = report else { return None };
    closed.page.as_ref()?.result.is_some().then_some(closed)
}

/// Says how much of the budget it used.
fn cut_one(page: &mut Page, offset: usize, budget: Budget) -> Result<usize> {
    let Some(text) = &mut page.result else { return Ok(0) };
    let length = text.chars().count();
    if offset > length {
        return Err(Error::InvalidArgument(format!(
            "The result offset {offset} is past the end of the result, which has {length} characters."
        )));
    }
    let (mut used, mut taken) = (0, 0);
    let fits = |letter: &char| {
        let fits = used + (budget.cost)(*letter) <= budget.total;
        if fits {
            (used, taken) = (used + (budget.cost)(*letter), taken + 1);
        }
        fits
    };
    *text = text.chars().skip(offset).take_while(fits).collect();
    page.result_chars = (taken < length).then_some(length);
    page.next_offset = (offset + taken < length).then_some(offset + taken);
    Ok(used)
}
