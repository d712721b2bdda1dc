//! The calls of the Node API.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use sessions_wait_core::engine::Engine;
use sessions_wait_core::home::{Environment, Home, StateDirChoice};
use sessions_wait_core::library::{CheckOptions, CommonOptions, GroupOptions, ListOptions, WaitOptions, WatchOptions};
use sessions_wait_core::parse::options_of;
use sessions_wait_core::report::{Report, page};
use sessions_wait_core::wait::options::{Mode, Options};
use sessions_wait_core::wait::{self, CallSetup, Progress, Targets, WakeMemory, Watched};
use sessions_wait_core::{Error, Result};

use crate::link::Link;
use crate::request::{Work, to_js};

static WOKEN: WakeMemory = WakeMemory::new();

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Function {
    CheckSession,
    WaitSession,
    WaitSessions,
    WatchSessions,
    ListSessions,
}

pub struct LibraryCall<'a> {
    pub environment: &'a Environment,
    pub engine: Engine,
    pub link: &'a Arc<Link>,
    pub wants_progress: bool,
}

impl LibraryCall<'_> {
    pub fn prepare(&self, function: Function, target: Value, given: Value) -> Result<Work> {
        match function {
            Function::CheckSession => {
                let check: CheckOptions = options_of("checkSession", given)?;
                let options = check.options()?;
                self.run(Mode::Check, one(&options, &target)?, options, &check.common)
            }
            Function::WaitSession if given["tree"] != true => {
                let wait: WaitOptions = options_of("waitSession", given)?;
                let options = wait.options()?;
                self.run(Mode::Wait, one(&options, &target)?, options, &wait.check.common)
            }
            Function::WaitSession => {
                let group: GroupOptions = options_of("waitSession", given)?;
                let options = group.options()?;
                self.run(Mode::Wait, one(&options, &target)?, options, &group.wait.check.common)
            }
            Function::WaitSessions => {
                let group: GroupOptions = options_of("waitSessions", given)?;
                let options = group.options()?;
                self.run(Mode::Wait, several(&options, target)?, options, &group.wait.check.common)
            }
            Function::WatchSessions => self.watch(target, &options_of("watchSessions", given)?),
            Function::ListSessions => self.list(&options_of("listSessions", given)?),
        }
    }

    fn run(&self, mode: Mode, targets: Targets, options: Options, common: &CommonOptions) -> Result<Work> {
        let may_wake = options.attention == Some(true) || options.max_idle_seconds.is_some();
        let told = if may_wake { WOKEN.news_ids() } else { HashSet::new() };
        let call = options.call(CallSetup { told, ..self.setup(common)? }, mode)?;
        Ok(Box::pin(async move {
            let mut reply = wait::run(&call, targets).await?;
            reply.shorten();
            page::cut(reply.reports_mut(), options.result_offset, options.max_result_chars)?;
            WOKEN.remember(reply.wakes());
            to_js(&reply)
        }))
    }

    fn watch(&self, targets: Value, watch: &WatchOptions) -> Result<Work> {
        let options = watch.options()?;
        let watched = match (targets, &watch.parent) {
            (Value::Null, parent) => {
                options.sessions(parent.as_deref().map(|parent| options.target(parent, "parent")).transpose()?)?
            }
            (_, Some(_)) => return Err(Error::InvalidArgument("Pass targets or parent, and not both.".into())),
            (target @ Value::String(_), None) => Watched::Targets(one(&options, &target)?),
            (targets, None) => Watched::Targets(several(&options, targets)?),
        };
        let (call, link) = (options.watch(self.setup(&watch.common)?)?, self.link.clone());
        Ok(Box::pin(async move {
            wait::watch(&call, watched, &|report| tell(&link, "report", &report)).await?;
            to_js(&())
        }))
    }

    fn list(&self, list: &ListOptions) -> Result<Work> {
        let (options, filter) = list.options()?;
        let call = options.call(self.setup(&list.common)?, Mode::Check)?;
        Ok(Box::pin(async move {
            let listed = wait::list(&call, &filter).await?.into_iter().flatten();
            to_js(&listed.map(|one| one.report).collect::<Vec<_>>())
        }))
    }

    fn setup(&self, common: &CommonOptions) -> Result<CallSetup> {
        let home = Home::locate(
            common.state_dir.as_deref().map_or(StateDirChoice::Default, StateDirChoice::StateDir),
            self.environment,
        )?;
        let link = self.link.clone();
        let progress: Progress = Box::new(move |_, mut report| {
            report.shorten();
            tell(&link, "progress", &report);
        });
        Ok(CallSetup { progress: self.wants_progress.then_some(progress), ..CallSetup::new(self.engine.clone(), home) })
    }
}

fn one(options: &Options, target: &Value) -> Result<Targets> {
    let not_text = || Error::InvalidArgument("target must be a string: a session key, a run id or a label.".into());
    options.target(target.as_str().ok_or_else(not_text)?, "target").map(Targets::One)
}

fn several(options: &Options, targets: Value) -> Result<Targets> {
    let typed = serde_json::from_value::<Vec<String>>(targets);
    options
        .targets(&typed.map_err(|_| Error::InvalidArgument("targets must be an array of strings.".into()))?, "targets")
}

fn tell(link: &Link, handler: &str, report: &Report) {
    if let Ok(json) = to_js(report) {
        link.tell(handler, json);
    }
}
