//! `wait`, `check` and `list`.

use sessions_wait_core::Result;
use sessions_wait_core::report::Report;
use sessions_wait_core::time::Time;
use sessions_wait_core::wait::options::{Mode, Options};
use sessions_wait_core::wait::{self, Setting, Targets};

use crate::arguments::{Cli, List, Look};
use crate::exit::Exit;
use crate::terminal::live::Live;
use crate::{reader, terminal};

pub async fn wait_or_check(cli: &Cli, look: &Look, options: Options, mode: Mode) -> Result<Exit> {
    let began_at = Time::now();
    let targets = match (&look.children_of, &look.targets[..]) {
        (Some(parent), _) => Targets::ChildrenOf(options.target(parent, "--children-of")?),
        (None, [one]) if options.min_finished <= Some(1) => Targets::One(options.target(one, "TARGET")?),
        (None, several) => options.targets(several, "TARGET")?,
    };
    let live = Live::start(&look.targets).filter(|_| mode == Mode::Wait);
    let setting =
        Setting { progress: live.as_ref().map(Live::progress), ..Setting::new(reader::engine()?, cli.home()?) };
    let reply = wait::run(&options.call(setting, mode)?, targets).await;
    drop(live);
    let mut reply = reply?;
    options.page(&mut reply)?;

    if cli.json {
        terminal::print_json(&reply);
    } else {
        terminal::results::print(&reply);
    }
    if mode == Mode::Wait && options.after.is_none() {
        reply.reports().iter().for_each(|report| note_old_end(report, began_at));
    }
    Ok(Exit::of_reply(&reply))
}

/// A script that has just sent a message may have been answered with the turn before it.
fn note_old_end(report: &Report, began_at: Time) {
    if let Some(ended_at) = report.about().and_then(|about| about.ended_at).filter(|ended_at| *ended_at < began_at) {
        let ago = terminal::short_duration(began_at.since(ended_at));
        terminal::note(&format!(
            "{} had already ended, {ago} ago. To wait for its next turn, pass --after now.",
            report.key()
        ));
    }
}

pub async fn list(cli: &Cli, list: &List) -> Result<Exit> {
    let options = Options::default();
    let parent = list.children_of.as_deref().map(|parent| options.target(parent, "--children-of")).transpose()?;
    let call = options.call(Setting::new(reader::engine()?, cli.home()?), Mode::Check)?;
    let reports = wait::list(&call, parent.clone(), list.active).await?;
    // A mistyped parent must not pass for one without children.
    if let Some(parent) = parent.filter(|_| reports.is_empty()) {
        let family = wait::run(&call, Targets::ChildrenOf(parent)).await?;
        if let [unknown @ Report::NotFound { .. }] = family.reports() {
            terminal::note(unknown.hint().unwrap_or_default());
            return Ok(Exit::NotFound);
        }
    }
    if cli.json {
        terminal::print_json(&reports);
    } else {
        terminal::table::print(&reports);
    }
    Ok(if reports.iter().any(|report| Exit::of_report(report) == Exit::Unreadable) {
        Exit::Unreadable
    } else {
        Exit::Ok
    })
}
