//! `wait`, `check`, `watch` and `list`.

use sessions_wait_core::Result;
use sessions_wait_core::report::{Reply, Report};
use sessions_wait_core::time::Time;
use sessions_wait_core::wait::options::{Mode, Options};
use sessions_wait_core::wait::{self, CallSetup, Targets, Watched};

use crate::arguments::{Cli, ListFlags, Selection, WatchFlags};
use crate::exit::Exit;
use crate::terminal::live::Live;
use crate::terminal::{events, results, table, units, words};
use crate::{reader, terminal};

pub async fn wait_or_check(cli: &Cli, selection: &Selection, options: Options, mode: Mode) -> Result<Exit> {
    let (began_at, engine, home) = (Time::now(), reader::engine()?, cli.home()?);
    let targets = match (&selection.children_of, &selection.targets[..]) {
        (Some(parent), _) => Targets::ChildrenOf(options.target(parent, "--children-of")?),
        (None, [one]) if options.min_finished <= Some(1) => Targets::One(options.target(one, "TARGET")?),
        (None, several) => options.targets(several, "TARGET")?,
    };
    let live = (mode == Mode::Wait).then(|| Live::of_wait(selection)).flatten();
    let setup =
        CallSetup { progress: live.as_ref().map(Live::progress), ..CallSetup::new(engine.clone(), home.clone()) };
    let reply = wait::run(&options.call(setup, mode)?, targets).await;
    drop(live);
    let mut reply = reply?;
    reply.shorten();

    if cli.json {
        terminal::print_json(&reply);
    } else {
        results::print(&reply, &home);
        for report in reply.reports() {
            if let Report::Ambiguous { candidates: Some(keys), .. } = report {
                let (options, keys) = (Options::default(), keys.iter().map(ToString::to_string).collect::<Vec<_>>());
                let check = options.call(CallSetup::new(engine.clone(), home.clone()), Mode::Check)?;
                results::print_candidates(wait::run(&check, options.targets(&keys, "TARGET")?).await?.reports());
            }
        }
    }
    if mode == Mode::Wait && options.after.is_none() {
        note_old_ends(&reply, began_at);
    }
    Ok(Exit::of_reply(&reply))
}

/// A script that has just sent a message may have been answered with the turn before it.
fn note_old_ends(reply: &Reply, began_at: Time) {
    let ends = reply.reports().iter().filter_map(|report| Some((report.about()?.ended_at?, report)));
    let old: Vec<_> = ends.filter(|(ended_at, _)| *ended_at < began_at).collect();
    let Some((ended_at, oldest)) = old.iter().min_by_key(|(ended_at, _)| *ended_at) else { return };
    let (name, ago) = (results::name_on_stderr(oldest), units::duration(began_at.since(*ended_at)));
    terminal::note(&match old.len() {
        1 => format!("{name} had already ended, {ago} ago. To wait for a later run, pass --after."),
        count => format!("{count} had already ended, up to {ago} ago. To count only later runs, pass --after."),
    });
}

pub async fn watch(cli: &Cli, watch: &WatchFlags) -> Result<Exit> {
    let (options, selection, home) = (watch.options(), &watch.selection, cli.home()?);
    let watched = if selection.targets.is_empty() {
        let parent = selection.children_of.as_deref().map(|parent| options.target(parent, "--children-of"));
        options.sessions(parent.transpose()?)?
    } else {
        Watched::Targets(options.targets(&selection.targets, "TARGET")?)
    };
    let live = Live::of_watch();
    let setup =
        CallSetup { progress: live.as_ref().map(Live::progress), ..CallSetup::new(reader::engine()?, home.clone()) };
    let call = options.watch(setup)?;
    let printer = events::Printer::start(cli.json, home, live.as_ref().map(Live::bar))?;
    let group = wait::watch(&call, watched, &|report| printer.print(report)).await;
    drop(live);
    printer.finish();
    Ok(group?.map_or(Exit::Ok, |group| Exit::of_reply(&Reply::Group(group))))
}

pub async fn list(cli: &Cli, list: &ListFlags) -> Result<Exit> {
    let ((options, filter), home) = (list.options()?, cli.home()?);
    let call = options.call(CallSetup::new(reader::engine()?, home.clone()), Mode::Check)?;
    let listed = match wait::list(&call, &filter).await? {
        Ok(listed) => listed,
        // A mistyped parent must not pass for one without children.
        Err(unknown) => {
            terminal::note(&format!("{}: {}", unknown.key(), words::remarks(&unknown, &home).join(" ")));
            return Ok(Exit::NotFound);
        }
    };
    if cli.json {
        terminal::print_json(&listed.iter().map(|one| &one.report).collect::<Vec<_>>());
    } else {
        table::print(&listed, list.tree);
    }
    let has_unreadable = listed.iter().any(|one| Exit::of_report(&one.report) == Exit::Unreadable);
    Ok(if has_unreadable { Exit::Unreadable } else { Exit::Ok })
}
