//! The command line.

use std::num::NonZeroUsize;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand, ValueHint};
use sessions_wait_core::Result;
use sessions_wait_core::facts::Outcome;
use sessions_wait_core::home::{Environment, Home, StateDirChoice};
use sessions_wait_core::parse::parse;
use sessions_wait_core::time::{Seconds, Time};
use sessions_wait_core::wait::Filter;
use sessions_wait_core::wait::options::Options;

const EXIT_CODES: &str = "Exit codes:
    0  closed, and ok
    1  closed, and failed, timed out, cancelled or lost
    2  bad usage
    3  not found, or ambiguous
    4  closed, outcome unknown
    5  the state cannot be read
  124  still running";

/// Wait for OpenClaw sessions, and print how they ended and what they answered.
#[derive(Parser)]
#[command(name = "sessions-wait", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The state folder [default: the one that OpenClaw would use]
    #[arg(long, global = true, value_name = "FOLDER", value_hint = ValueHint::DirPath, display_order = 100)]
    state_dir: Option<String>,
    /// Use the state folder of this OpenClaw profile
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "state_dir", display_order = 100)]
    profile: Option<String>,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Block until the sessions have finished, and print their results
    #[command(after_help = EXIT_CODES, group = ArgGroup::new("which").args(["targets", "children_of"]).required(true))]
    Wait(WaitFlags),
    /// Look at the sessions once
    #[command(after_help = EXIT_CODES, group = ArgGroup::new("which").args(["targets", "children_of"]).required(true))]
    Check(Selection),
    /// Print a line whenever a run starts, needs something or ends; with no target, of every session
    #[command(after_help = EXIT_CODES)]
    Watch(WatchFlags),
    /// List sessions, newest first
    List(ListFlags),
    /// Show what is read, and find what keeps the plugin from working
    Doctor,
    /// Serve sessions_wait and sessions_check over MCP, on stdio
    Mcp(McpFlags),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the schemas from which the manifest and the TypeScript types are generated
    #[command(hide = true)]
    Schemas,
}

#[derive(Args)]
pub struct Selection {
    /// Session keys, run ids, labels, cron jobs, or fragments of keys
    #[arg(value_name = "TARGET", conflicts_with = "children_of")]
    pub targets: Vec<String>,
    /// Take the children of this session
    #[arg(long, visible_alias = "parent", value_name = "TARGET")]
    pub children_of: Option<String>,
    /// Take all descendants too, even those that are spawned later
    #[arg(long)]
    pub tree: bool,
    /// The agent that owns a key that does not start with "agent:"
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Count only what starts after this, as in now, 8h or "2027-01-04 14:00"
    #[arg(long, value_name = "TIME", value_parser = Time::typed)]
    after: Option<Time>,
    /// A file that the child was to write, relative to its cwd; may be repeated
    #[arg(long = "artifact", value_name = "GLOB")]
    artifacts: Vec<String>,
}

#[derive(Args)]
pub struct WaitFlags {
    #[command(flatten)]
    pub selection: Selection,
    /// How long to wait, as in 90, 90s or 15m; 0 looks once [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = duration, allow_hyphen_values = true)]
    timeout: Option<Seconds>,
    #[command(flatten)]
    poll: Poll,
    /// Return once this many are closed [default: all]
    #[arg(long, value_name = "COUNT")]
    min_finished: Option<NonZeroUsize>,
    /// The same as --min-finished 1
    #[arg(long, conflicts_with = "min_finished")]
    any: bool,
    /// Return as soon as one ends badly or cannot be found
    #[arg(long)]
    fail_fast: bool,
    /// Return, with exit code 124, when one needs an answer or an approval
    #[arg(long)]
    attention: bool,
    /// Return, with exit code 124, when one has done nothing for this long
    #[arg(long, value_name = "DURATION", value_parser = duration, allow_hyphen_values = true)]
    max_idle: Option<Seconds>,
}

#[derive(Args)]
pub struct WatchFlags {
    #[command(flatten)]
    pub selection: Selection,
    /// Stop after this long [default: never]
    #[arg(long, value_name = "DURATION", value_parser = duration, allow_hyphen_values = true)]
    timeout: Option<Seconds>,
    #[command(flatten)]
    poll: Poll,
}

#[derive(Args)]
struct Poll {
    /// The time between safety re-reads [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = duration, allow_hyphen_values = true)]
    poll_interval: Option<Seconds>,
}

#[derive(Args)]
pub struct ListFlags {
    /// With --tree: only this session and its descendants
    #[arg(value_name = "TARGET", requires = "tree", conflicts_with = "children_of")]
    root: Option<String>,
    /// Only the children of this session
    #[arg(long, visible_alias = "parent", value_name = "TARGET")]
    children_of: Option<String>,
    /// Show each session under its parent
    #[arg(long)]
    pub tree: bool,
    /// Only unfinished sessions
    #[arg(long, conflicts_with = "outcome")]
    active: bool,
    /// Only sessions that have been at work since then, as in 8h, 22:00 or "2027-01-04 14:00"
    #[arg(long, value_name = "TIME", value_parser = Time::typed_past)]
    since: Option<Time>,
    /// Only sessions that ended in this way; several may be joined by commas
    #[arg(long, value_delimiter = ',', value_parser = outcome(), ignore_case = true)]
    outcome: Vec<Outcome>,
}

#[derive(Args)]
pub struct McpFlags {
    /// Serve every session, and not only spawned children whose id the caller knows
    #[arg(long)]
    pub all_sessions: bool,
    /// End each call by then; raise it together with the client's own limit, which is often 60s
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "50s")]
    pub max_wait: Seconds,
}

impl Cli {
    pub fn home(&self) -> Result<Home> {
        let choice = self
            .state_dir
            .as_deref()
            .map(StateDirChoice::StateDir)
            .or(self.profile.as_deref().map(StateDirChoice::Profile));
        Home::locate(choice.unwrap_or(StateDirChoice::Default), &Environment::of_process())
    }
}

impl Selection {
    pub fn options(&self) -> Options {
        Options {
            agent_id: self.agent.clone(),
            after: self.after,
            tree: self.tree,
            artifacts: Some(self.artifacts.clone()),
            ..Options::default()
        }
    }
}

impl WaitFlags {
    pub fn options(&self) -> Options {
        Options {
            timeout_seconds: self.timeout,
            poll_interval: self.poll.poll_interval,
            min_finished: self.min_finished.map(Into::into).or(self.any.then_some(1)),
            fail_fast: Some(self.fail_fast),
            attention: Some(self.attention),
            max_idle_seconds: self.max_idle,
            ..self.selection.options()
        }
    }
}

impl WatchFlags {
    pub fn options(&self) -> Options {
        Options { timeout_seconds: self.timeout, poll_interval: self.poll.poll_interval, ..self.selection.options() }
    }
}

impl ListFlags {
    pub fn options(&self) -> Result<(Options, Filter)> {
        let options = Options { tree: self.tree, ..Options::default() };
        let parent = self.root.as_ref().or(self.children_of.as_ref()).map(|parent| options.target(parent, "TARGET"));
        let outcomes = self.outcome.clone();
        Ok((options, Filter { parent: parent.transpose()?, active: self.active, since: self.since, outcomes }))
    }
}

fn outcome() -> impl TypedValueParser<Value = Outcome> {
    PossibleValuesParser::new(["ok", "failed", "timed_out", "cancelled", "lost", "unknown"])
        .try_map(|word| parse::<Outcome>(word.to_lowercase().into()))
}

fn duration(typed: &str) -> Result<Seconds, &'static str> {
    let with_units = || {
        let span: jiff::Span = typed.trim().to_lowercase().parse().ok()?;
        Some(span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.as_secs_f64())
    };
    typed
        .trim()
        .parse()
        .ok()
        .or_else(with_units)
        .and_then(Seconds::new)
        .ok_or("expected a duration of 0 or more, as in 90, 90s or 15m")
}
