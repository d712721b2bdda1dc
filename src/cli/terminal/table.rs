//! Sessions at a glance: a table on a terminal, and tab-separated rows in a pipe.

use std::collections::BTreeMap;

use console::Alignment::{Left, Right};
use console::{Term, style};
use sessions_wait_core::facts::Usage;
use sessions_wait_core::report::Report;
use sessions_wait_core::wait::Listed;

use super::branches::{self, Branch};
use super::columns::{self, Column, cut};
use super::{one_line, style_of, units, words};
use crate::exit::Exit;

pub fn print(listed: &[Listed], as_tree: bool) {
    if !Term::stdout().is_term() {
        return listed.iter().for_each(|one| super::print(&cells(&one.report).join("\t")));
    }
    if listed.is_empty() {
        return super::note("No session matches.");
    }
    let sessions: Vec<_> = listed.iter().map(|one| (&one.report, &one.earlier[..])).collect();
    super::print(&draw(&sessions, as_tree, Term::stdout().size().1.into()).join("\n"));
}

fn cells(report: &Report) -> [String; 4] {
    [one_line(report.key()), words::state(report), words::age(report), words::label(report)]
}

struct Row<'a> {
    report: &'a Report,
    branch: Branch,
    is_earlier: bool,
}

/// Each session comes with its earlier runs, newest first. With `as_tree` they must be in the order of their tree.
pub fn draw(sessions: &[(&Report, &[Report])], as_tree: bool, room: usize) -> Vec<String> {
    let reports: Vec<_> = sessions.iter().map(|(report, _)| *report).collect();
    let mut rows = Vec::new();
    for ((report, earlier), branch) in sessions.iter().zip(branches::of(&reports, as_tree)) {
        let below = Branch { own: branch.below.clone(), below: branch.below.clone() };
        rows.push(Row { report, branch, is_earlier: false });
        rows.extend(earlier.iter().map(|report| Row { report, branch: below.clone(), is_earlier: true }));
    }
    let columns = fitted(&rows, room);
    let mut lines = vec![style(columns::line(&columns, None)).bold().to_string()];
    for (index, row) in rows.iter().enumerate() {
        lines.push(columns::line(&columns, Some(index)));
        let indent = if row.branch.below.is_empty() { "  " } else { &row.branch.below };
        let styled = |text| cut(&format!("{indent}{}", style_of(row.report).apply_to(text)), room);
        lines.extend(words::error_or_question(row.report).map(styled));
    }
    if rows.len() > 1 {
        lines.extend([String::new(), totals(&rows, sessions.len())]);
    }
    lines
}

fn fitted(rows: &[Row], room: usize) -> Vec<Column> {
    let of_each =
        |cell: fn(&Report) -> Option<String>| rows.iter().map(move |row| cell(row.report).unwrap_or_default());
    let name = |row: &Row| {
        let name = if row.is_earlier { style("another run").dim().to_string() } else { words::name(row.report) };
        format!("{}{name}", row.branch.own)
    };
    let keys = |key: fn(&Report) -> String| {
        rows.iter().map(move |row| if row.is_earlier { String::new() } else { key(row.report) })
    };
    let mut columns = vec![
        Column::new("SESSION", Left, rows.iter().map(name)),
        Column::new("STATE", Left, of_each(|one| Some(style_of(one).apply_to(words::state_or_need(one)).to_string()))),
        Column::new("START", Right, of_each(|one| one.about()?.started_at.map(units::clock))),
        Column::new("TOOK", Right, of_each(|one| Some(words::elapsed(one)))),
        Column::new("MODEL", Left, of_each(|one| one.about()?.model.as_ref()?.rsplit('/').next().map(one_line))),
        Column::new("TOKENS", Right, of_each(|one| usage(one).map(tokens))),
        Column::new("COST", Right, of_each(|one| usage(one)?.cost_usd.map(units::cost))),
        Column::new("KEY", Left, keys(|one| one_line(one.key()))),
    ];
    columns::narrow(&mut columns, "SESSION", 40, room);
    // A key is no use unless it is whole, but the start of an id is a target too.
    if columns::width(&columns) > room {
        columns.pop();
        columns.push(Column::new("ID", Left, keys(words::short_key)));
    }
    for (heading, least) in [
        ("SESSION", 32),
        ("ID", 0),
        ("SESSION", 24),
        ("MODEL", 13),
        ("SESSION", 19),
        ("START", 0),
        ("MODEL", 0),
        ("SESSION", 8),
    ] {
        columns::narrow(&mut columns, heading, least, room);
    }
    columns
}

fn totals(rows: &[Row], sessions: usize) -> String {
    let mut counts = BTreeMap::new();
    for Row { report, .. } in rows {
        *counts.entry((std::cmp::Reverse(Exit::of_report(report)), words::state(report))).or_insert(0) += 1;
    }
    let states: Vec<_> = counts.iter().map(|((_, state), count)| format!("{count} {state}")).collect();
    let what = if rows.len() == sessions { "sessions" } else { "runs" };
    let mut parts = vec![format!("{} {what}: {}", rows.len(), states.join(", "))];
    let usages = || rows.iter().filter_map(|row| usage(row.report));
    if let Some(total) = usages().reduce(Usage::plus) {
        let at_least = if usages().all(|usage| usage.cost_usd.is_some()) { "" } else { "at least " };
        parts.push(format!("{} tokens", tokens(total)));
        parts.extend(total.cost_usd.map(|cost| format!("{at_least}{}", units::cost(cost))));
    }
    parts.join(" · ")
}

fn usage(report: &Report) -> Option<Usage> {
    if let Report::Closed(closed) = report { closed.usage } else { None }
}

fn tokens(usage: Usage) -> String {
    units::tokens(usage.input_tokens.saturating_add(usage.output_tokens))
}
