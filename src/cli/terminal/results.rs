//! The output of `wait` and `check`: results on stdout, and what there is to say about them on stderr.

use console::Alignment::{Left, Right};
use console::{Term, style};
use sessions_wait_core::home::Home;
use sessions_wait_core::report::{Reply, Report, family};

use super::columns::{self, Column};
use super::{harmless, note, one_line, print_to_stderr, print_untrusted, style_of, table, words};
use crate::exit::Exit;

pub fn print(reply: &Reply, home: &Home) {
    let is_for_person = Term::stdout().is_term() && Term::stderr().is_term();
    for (position, report) in reply.reports().iter().enumerate() {
        if is_for_person && position > 0 {
            print_to_stderr("");
        }
        if is_for_person {
            print_for_person(report, home)
        } else {
            print_for_script(report, home, matches!(reply, Reply::Group(_)))
        }
    }
    let Reply::Group(group) = reply else { return };
    if group.sessions.is_empty() {
        note(if Exit::of_reply(reply) == Exit::Ok { "That session has no children." } else { "No child has started." });
    } else if Term::stderr().is_term() && group.sessions.len() > 1 {
        let is_tree = family::parents(group.sessions.iter()).iter().any(Option::is_some);
        let sessions: Vec<_> = group.sessions.iter().map(|report| (report, &[][..])).collect();
        print_to_stderr(&format!("\n{}", table::draw(&sessions, is_tree, Term::stderr().size().1.into()).join("\n")));
    }
    let awaits_announce =
        |report: &&Report| report.unfinished().is_none() && group.pending.iter().any(|key| **key == *report.key());
    for parent in group.sessions.iter().filter(awaits_announce) {
        note(&format!(
            "{} is yet to be told of a child's end, and will then have another turn.",
            name_on_stderr(parent)
        ));
    }
}

fn print_for_script(report: &Report, home: &Home, is_in_group: bool) {
    if is_in_group {
        super::print(&format!("== {} {}", one_line(report.key()), words::state(report)));
    }
    print_result(report);
    let state = (Exit::of_report(report) != Exit::Ok).then(|| format!("{}.", words::state(report)));
    let remarks: Vec<_> = state.into_iter().chain(words::remarks(report, home)).collect();
    if !remarks.is_empty() {
        note(&format!("{}: {}", name_on_stderr(report), one_line(&remarks.join(" "))));
    }
}

fn print_for_person(report: &Report, home: &Home) {
    let (name, state) = (style(words::name(report)).bold(), style_of(report).apply_to(words::state_or_need(report)));
    print_to_stderr(format!("== {name} {state} {}", style(words::elapsed(report)).dim()).trim_end());
    print_result(report);
    for remark in words::remarks(report, home) {
        print_to_stderr(&harmless(&remark));
    }
}

fn print_result(report: &Report) {
    if let Some(result) = report.result() {
        print_untrusted(result.strip_suffix('\n').unwrap_or(result));
    }
}

/// A log needs the key, and a person the label.
pub fn name_on_stderr(report: &Report) -> String {
    if Term::stderr().is_term() { words::name(report) } else { one_line(report.key()) }
}

/// Keys stay whole even if the lines wrap.
pub fn print_candidates(candidates: &[Report]) {
    let of_each = |cell: fn(&Report) -> String| candidates.iter().map(cell);
    if !Term::stderr().is_term() {
        return of_each(|one| one_line(one.key())).for_each(|key| print_to_stderr(&format!("  {key}")));
    }
    let mut columns = vec![
        Column::new("SESSION", Left, of_each(words::name)),
        Column::new("STATE", Left, of_each(|one| style_of(one).apply_to(words::state_or_need(one)).to_string())),
        Column::new("STARTED", Right, of_each(words::age)),
        Column::new("KEY", Left, of_each(|one| one_line(one.key()))),
    ];
    let room = Term::stderr().size().1.into();
    if columns::width(&columns) > room {
        let short = |one: &Report| {
            Some(words::short_key(one)).filter(|id| !id.is_empty()).unwrap_or_else(|| one_line(one.key()))
        };
        columns[3] = Column::new("TARGET", Left, of_each(short));
    }
    columns::narrow(&mut columns, "SESSION", 12, room);
    print_to_stderr(&style(columns::line(&columns, None)).bold().to_string());
    (0..candidates.len()).for_each(|row| print_to_stderr(&columns::line(&columns, Some(row))));
}
