//! A line for each child while `wait` runs, on a terminal only.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stderr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use console::Term;
use indicatif::{ProgressBar, ProgressStyle};
use sessions_wait_core::report::Report;
use sessions_wait_core::time::Time;
use sessions_wait_core::wait::Progress;
use tokio::task::JoinHandle;

use super::{one_line, short_duration, state_of, style_of};

const REDRAW_EVERY: Duration = Duration::from_millis(200);
const NAME_WIDTH: usize = 24;

enum Line {
    Sought(String),
    Seen(Report),
}

type Lines = Arc<Mutex<BTreeMap<usize, Line>>>;

pub struct Live {
    lines: Lines,
    bar: ProgressBar,
    drawing: JoinHandle<()>,
}

impl Live {
    pub fn start(targets: &[String]) -> Option<Self> {
        let style = ProgressStyle::with_template("{msg}").ok().filter(|_| stderr().is_terminal())?;
        let lines = Lines::new(Mutex::new(targets.iter().cloned().map(Line::Sought).enumerate().collect()));
        let bar = ProgressBar::new_spinner().with_style(style);
        let (to_draw, to_draw_on) = (lines.clone(), bar.clone());
        let drawing = tokio::spawn(async move {
            loop {
                tokio::time::sleep(REDRAW_EVERY).await;
                to_draw_on.set_message(draw(&to_draw.lock().unwrap_or_else(PoisonError::into_inner)));
            }
        });
        Some(Self { lines, bar, drawing })
    }

    pub fn progress(&self) -> Progress {
        let lines = self.lines.clone();
        Box::new(move |position, report| {
            lines.lock().unwrap_or_else(PoisonError::into_inner).insert(position, Line::Seen(report.without_result()));
        })
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.drawing.abort();
        self.bar.finish_and_clear();
    }
}

/// As many lines as fit on the screen, each cut to its width.
fn draw(lines: &BTreeMap<usize, Line>) -> String {
    let (height, width) = Term::stderr().size();
    let shown = usize::from(height).saturating_sub(2).max(1);
    let more = (lines.len() > shown).then(|| format!("and {} more", lines.len() - shown));
    let fit =
        |line: &Line| console::truncate_str(&draw_one(line), usize::from(width).saturating_sub(1), "…").into_owned();
    lines.values().take(shown).map(fit).chain(more).collect::<Vec<_>>().join("\n")
}

fn draw_one(line: &Line) -> String {
    let column =
        |name: &str| console::pad_str(&one_line(name), NAME_WIDTH, console::Alignment::Left, Some("…")).into_owned();
    let report = match line {
        Line::Sought(target) => return format!("{}  looking for it", column(target)),
        Line::Seen(report) => report,
    };
    let about = report.about();
    let name = about.map_or(report.key(), |about| about.label.as_deref().unwrap_or(about.session_key.bare()));
    let elapsed =
        about.and_then(|about| Some(short_duration(about.ended_at.unwrap_or_else(Time::now).since(about.started_at?))));
    let latest = about.and_then(|about| about.last_message.as_deref()).map(one_line);
    let state = style_of(report).for_stderr().apply_to(format!("{:9}", state_of(report)));
    format!("{}  {state} {:>6}  {}", column(name), elapsed.unwrap_or_default(), latest.unwrap_or_default())
}
