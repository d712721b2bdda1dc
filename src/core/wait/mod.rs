//! Waiting and checking, as every front end does it.
//!
//! `resolve` finds the run that a target means, `member` follows one run, `group` follows several, and `conclusion`
//! says when that is over. `children`, `own_children` and `list` serve the calls that name no runs. `tree` and `watch`
//! find new runs as they come, and `tracker` follows those.

mod access;
mod call;
mod children;
mod conclusion;
mod decision;
mod first_look;
mod group;
mod latest;
mod list;
mod member;
mod newcomers;
mod news;
pub mod options;
mod own_children;
mod read;
mod resolve;
mod restart_grace;
mod starvation;
mod tracker;
mod tree;
mod wake_memory;
mod watch;

pub use self::access::{Access, Caller, Relation, Visibility};
pub use self::call::{Call, CallSetup, Progress};
pub use self::list::{Filter, Listed, list};
use self::member::Subject;
pub use self::wake_memory::WakeMemory;
pub use self::watch::{Watched, watch};
use crate::report::Reply;
use crate::targets::Target;
use crate::{Error, Result};

pub enum Targets {
    One(Target),
    Several(Vec<Target>),
    ChildrenOf(Target),
    OwnChildren,
}

/// The reports are whole: whoever shows them redacts them, and then shortens them.
pub async fn run(call: &Call, targets: Targets) -> Result<Reply> {
    let mut reply = reply_to(call, targets).await.map_err(|error| access::hide_path(call, error))?;
    Box::pin(access::hide_relatives(call, reply.reports_mut())).await?;
    Ok(reply)
}

async fn reply_to(call: &Call, targets: Targets) -> Result<Reply> {
    Ok(match targets {
        targets if call.terms.tree => Reply::Group(Box::pin(tree::follow(call, targets, None)).await?),
        Targets::One(target) => {
            let mut group = group::gather(call, vec![Subject::Named(target)], None).await?;
            let mut report = group.sessions.remove(0);
            report.unfinished_mut().into_iter().for_each(|unfinished| unfinished.woke_for = group.woke_for);
            Reply::One(report)
        }
        Targets::Several(targets) => {
            if let Some(wanted) = call.terms.min_finished.filter(|wanted| *wanted > targets.len()) {
                let named = targets.len();
                return Err(Error::InvalidArgument(format!(
                    "min_finished is {wanted}, but there are only {named} targets. Lower it, or leave it out."
                )));
            }
            Reply::Group(group::gather(call, targets.into_iter().map(Subject::Named).collect(), None).await?)
        }
        Targets::ChildrenOf(parent) => Reply::Group(Box::pin(children::of(call, &parent)).await?),
        Targets::OwnChildren => Reply::Group(Box::pin(own_children::gather(call)).await?),
    })
}
