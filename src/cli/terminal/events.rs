//! The output of `watch`: a line for each report.

use std::sync::mpsc;
use std::thread::{Builder, JoinHandle};

use console::{Alignment, Term, pad_str, style};
use indicatif::ProgressBar;
use sessions_wait_core::home::Home;
use sessions_wait_core::report::Report;
use sessions_wait_core::time::Time;
use sessions_wait_core::{Error, Result};

use super::columns::cut;
use super::{json_line, one_line, style_of, words};

/// Writes on a thread of its own, so that a full pipe never holds up the watching.
pub struct Printer {
    reports: mpsc::Sender<Report>,
    thread: JoinHandle<()>,
}

impl Printer {
    pub fn start(as_json: bool, home: Home, bar: Option<ProgressBar>) -> Result<Self> {
        let (reports, queue) = mpsc::channel::<Report>();
        let print = move || {
            for report in queue {
                let line = if as_json { json_line(&report) } else { line(&report, &home) };
                let is_read =
                    bar.as_ref().map_or_else(|| super::try_print(&line), |bar| bar.suspend(|| super::try_print(&line)));
                if !is_read {
                    std::process::exit(0);
                }
            }
        };
        let shortage = |error: std::io::Error| Error::Shortage(error.to_string());
        #[cfg(unix)]
        Builder::new().spawn(exit_when_stdout_closes).map_err(shortage)?;
        Ok(Self { reports, thread: Builder::new().spawn(print).map_err(shortage)? })
    }

    pub fn print(&self, report: Report) {
        let _ = self.reports.send(report);
    }

    pub fn finish(self) {
        drop(self.reports);
        let _ = self.thread.join();
    }
}

/// `watch | head -1` must end with its first line, and not with a second that may never come.
#[cfg(unix)]
fn exit_when_stdout_closes() {
    use rustix::event::{PollFd, PollFlags, poll};
    let stdout = std::io::stdout();
    let mut polled = [PollFd::new(&stdout, PollFlags::empty())];
    let is_closed = rustix::io::retry_on_intr(|| poll(&mut polled, None)).is_ok()
        && polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP);
    if is_closed {
        std::process::exit(0);
    }
}

fn line(report: &Report, home: &Home) -> String {
    let about = report.about();
    let is_start = matches!(report, Report::Running(one) if one.needs.is_none());
    let at = about.and_then(|about| if is_start { about.started_at } else { about.ended_at }).unwrap_or_else(Time::now);
    let detail = match report {
        _ if let Some(result) = report.result() => words::first_line(result),
        _ if about.is_none() => one_line(&words::remarks(report, home).join(" ")),
        _ => words::error_or_question(report).unwrap_or_default(),
    };
    let state = words::state_or_need(report);
    if !Term::stdout().is_term() {
        return [one_line(report.key()), state, at.to_string(), words::label(report), detail].join("\t");
    }
    let room = usize::from(Term::stdout().size().1);
    let name = pad_str(&cut(&words::name(report), room / 4), room / 4, Alignment::Left, None).into_owned();
    let took = if is_start { String::new() } else { words::elapsed(report) };
    let (time, state) =
        (style(at.local().strftime("%T").to_string()).dim(), style_of(report).apply_to(format!("{state:12}")));
    cut(format!("{time}  {name}  {state} {took:>6}  {detail}").trim_end(), room)
}
