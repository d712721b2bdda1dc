//! The output of `list`: a table on a terminal, and tab-separated rows in a pipe.

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};
use sessions_wait_core::report::Report;
use sessions_wait_core::time::Time;

use super::{one_line, short_duration, state_of, style_of};

/// On a narrow screen the rows wrap, as a key is no use unless it is whole.
const LEAST_LABEL_WIDTH: usize = 8;

pub fn print(reports: &[Report]) {
    if !Term::stdout().is_term() {
        return reports.iter().for_each(|report| super::print(&cells(report).join("\t")));
    }
    let heading = ["SESSION", "STATE", "STARTED", "LABEL"].map(|name| style(name).bold().to_string());
    let styled = reports.iter().map(|report| {
        let [key, state, age, label] = cells(report);
        [key, style_of(report).apply_to(state).to_string(), age, label]
    });
    let rows: Vec<_> = [heading].into_iter().chain(styled).collect();
    let widths: [usize; 3] =
        std::array::from_fn(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
    let room = usize::from(Term::stdout().size().1).saturating_sub(widths.iter().map(|width| width + 2).sum());
    for row in &rows {
        let padded = row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        let label = truncate_str(&row[3], room.max(LEAST_LABEL_WIDTH), "…");
        super::print(padded.chain([label]).collect::<Vec<_>>().join("  ").trim_end());
    }
}

fn cells(report: &Report) -> [String; 4] {
    let started_at = report.about().and_then(|about| about.started_at);
    let age = started_at.map(|at| format!("{} ago", short_duration(Time::now().since(at))));
    let label = report.about().and_then(|about| about.label.as_deref());
    [one_line(report.key()), state_of(report), age.unwrap_or_default(), one_line(label.unwrap_or_default())]
}
