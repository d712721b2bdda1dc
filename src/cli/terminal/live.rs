//! A line for each run while `wait` or `watch` follows it, on a terminal only.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use console::Alignment::{Left, Right};
use console::{Term, style};
use indicatif::{ProgressBar, ProgressStyle};
use sessions_wait_core::report::{Report, family};
use sessions_wait_core::wait::Progress;
use tokio::task::JoinHandle;

use super::columns::{self, Column, cut};
use super::{branches, one_line, style_of, words};
use crate::arguments::Selection;

const REDRAW_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
struct Lines {
    /// The targets that have not been found yet, by position.
    sought: BTreeMap<usize, String>,
    seen: BTreeMap<usize, Report>,
    /// What to say while there are none.
    if_none: &'static str,
    /// `watch` prints the ends itself.
    drops_closed: bool,
    is_tree: bool,
}

pub struct Live {
    lines: Arc<Mutex<Lines>>,
    bar: ProgressBar,
    drawing: JoinHandle<()>,
}

impl Live {
    pub fn of_wait(selection: &Selection) -> Option<Self> {
        let sought = selection.targets.iter().cloned().enumerate().filter(|_| !selection.tree).collect();
        Self::start(Lines {
            sought,
            if_none: "Waiting for a run to start.",
            is_tree: selection.tree,
            ..Lines::default()
        })
    }

    /// `None` if the output goes to a pipe: another program in it may be writing to the same screen.
    pub fn of_watch() -> Option<Self> {
        let lines =
            Lines { if_none: "Nothing is at work. Ctrl-C stops watching.", drops_closed: true, ..Lines::default() };
        Term::stdout().is_term().then(|| Self::start(lines)).flatten()
    }

    fn start(lines: Lines) -> Option<Self> {
        let style = ProgressStyle::with_template("{msg}").ok().filter(|_| Term::stderr().is_term())?;
        let (lines, bar) = (Arc::new(Mutex::new(lines)), ProgressBar::new_spinner().with_style(style));
        let (to_draw, to_draw_on) = (lines.clone(), bar.clone());
        let drawing = tokio::spawn(async move {
            loop {
                tokio::time::sleep(REDRAW_EVERY).await;
                to_draw_on.set_message(to_draw.lock().unwrap_or_else(PoisonError::into_inner).draw());
            }
        });
        Some(Self { lines, bar, drawing })
    }

    pub fn bar(&self) -> ProgressBar {
        self.bar.clone()
    }

    pub fn progress(&self) -> Progress {
        let lines = self.lines.clone();
        Box::new(move |position, mut report| {
            let mut lines = lines.lock().unwrap_or_else(PoisonError::into_inner);
            lines.sought.remove(&position);
            report.shorten();
            if lines.drops_closed && report.unfinished().is_none() {
                lines.seen.remove(&position);
            } else {
                lines.seen.insert(position, report.without_result());
            }
        })
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.drawing.abort();
        self.bar.finish_and_clear();
    }
}

impl Lines {
    /// As many lines as fit on the screen, each cut to its width.
    fn draw(&self) -> String {
        let (height, width) = Term::stderr().size();
        let (height, room) = (usize::from(height).saturating_sub(3).max(1), usize::from(width).saturating_sub(1));
        let mut reports: Vec<_> = self.seen.values().collect();
        if self.is_tree {
            let latest: BTreeMap<_, _> = self.seen.iter().map(|(position, report)| (report.key(), position)).collect();
            let is_latest = |(position, report)| (latest[Report::key(report)] == position).then_some(report);
            reports = family::in_tree_order(self.seen.iter().filter_map(is_latest).collect(), |report| report);
        }
        let count = reports.len() + self.sought.len();
        if count > height {
            reports.retain(|report| report.unfinished().is_some());
            reports.truncate(height);
        }
        let branches = branches::of(&reports, self.is_tree);
        let of_each = |cell: fn(&Report) -> String| reports.iter().map(move |report| cell(report));
        let mut columns = [
            Column::new("name", Left, of_each(words::name).zip(branches).map(|(name, branch)| branch.own + &name)),
            Column::new("", Left, of_each(|one| style_of(one).apply_to(words::state_or_need(one)).to_string())),
            Column::new("", Right, of_each(words::elapsed)),
            Column::new("", Left, of_each(doing)),
        ];
        columns::narrow(&mut columns, "name", room / 3, room);
        let mut lines: Vec<_> = (0..reports.len()).map(|row| columns::line(&columns, Some(row))).collect();
        lines.extend(self.sought.values().map(|target| format!("{}  looking for it", one_line(target))));
        lines.truncate(height);
        lines.extend((count > lines.len()).then(|| format!("and {} more", count - lines.len())));
        if lines.is_empty() {
            lines.push(style(self.if_none).dim().to_string());
        }
        let gap = if self.drops_closed { "\n" } else { "" };
        format!("{gap}{}", lines.iter().map(|line| cut(line, room)).collect::<Vec<_>>().join("\n"))
    }
}

fn doing(report: &Report) -> String {
    words::error_or_question(report).unwrap_or_else(|| {
        let tool = report.unfinished().and_then(|one| one.activity.as_ref()).map(|tool| format!("[{tool}] "));
        let text = report.about().and_then(|about| about.last_message.as_deref());
        one_line(&format!("{}{}", tool.unwrap_or_default(), text.unwrap_or_default()))
    })
}
