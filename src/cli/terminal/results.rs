//! The output of `wait` and `check`: results on stdout, and what there is to say about them on stderr.

use sessions_wait_core::facts::Outcome;
use sessions_wait_core::report::{Reply, Report};

use super::{note, one_line, print_untrusted, state_of, style_of};

pub fn print(reply: &Reply) {
    for report in reply.reports() {
        if matches!(reply, Reply::Group(_)) {
            super::print(&format!("== {} {}", one_line(report.key()), style_of(report).apply_to(state_of(report))));
        }
        if let Report::Closed(closed) = report
            && let Some(result) = closed.page.as_ref().and_then(|page| page.result.as_ref())
        {
            print_untrusted(result.strip_suffix('\n').unwrap_or(result));
        }
        let remarks = remarks(report);
        if !remarks.is_empty() {
            note(&format!("{}: {}", report.key(), remarks.join(" ")));
        }
    }
    if let Reply::Group(group) = reply
        && let Some(hint) = group.hint.as_ref().filter(|_| group.sessions.is_empty())
    {
        note(hint);
    }
}

fn remarks(report: &Report) -> Vec<String> {
    let is_ok = matches!(report, Report::Closed(closed) if closed.outcome == Outcome::Ok);
    let mut remarks = Vec::from_iter((!is_ok).then(|| format!("{}.", state_of(report))));
    match report {
        Report::Closed(closed) => {
            remarks.extend(closed.error.clone());
            let missing = closed.artifacts.iter().flat_map(|artifacts| &artifacts.missing);
            remarks.extend(missing.map(|glob| format!("It wrote no file that matches {glob}.")));
        }
        Report::Error { error, .. } => remarks.push(error.clone()),
        _ => {}
    }
    remarks.extend(report.hint().map(String::from));
    if let Report::Ambiguous { candidates: Some(candidates), .. } = report {
        remarks.extend(candidates.iter().map(|key| format!("\n  {key}")));
    }
    remarks
}
