//! The run registry: one record for each child run.

mod file;
mod payload;
mod table;

use std::path::Path;

use super::Search;
use crate::disk::Disk;
use crate::facts::{Listing, RegistryRow};
use crate::home::Layout;
use crate::key::SessionKey;
use crate::time::Time;
use crate::{Error, Result};

pub trait Registry {
    fn path(&self) -> &Path;
    /// Newest first.
    fn rows(&self, disk: &mut Disk, key: &SessionKey) -> Result<Vec<RegistryRow>>;
    /// Those that the host had not cleaned up by `since`. Leaves out damaged rows.
    fn children(&self, disk: &mut Disk, parent: &SessionKey, since: Time) -> Result<Vec<RegistryRow>>;
    fn search(&self, disk: &mut Disk, search: &Search) -> Result<Vec<Listing>>;
}

/// The live registry. Where the table exists, `runs.json` is a leftover.
pub fn open(disk: &mut Disk, layout: &Layout) -> Result<Option<Box<dyn Registry>>> {
    let database = match layout.database(disk, &layout.state_database())? {
        Some(database) if database.has_table("subagent_runs") => return Ok(Some(Box::new(table::RunsTable(database)))),
        other => other,
    };
    match (file::RunsFile::open(disk, layout.runs_file())?, database) {
        (Some(file), _) => Ok(Some(Box::new(file))),
        (None, Some(database)) if !database.has_table("task_runs") => {
            Err(Error::unknown_shape(&database.path, "it has no table subagent_runs"))
        }
        (None, _) => Ok(None),
    }
}

/// A session's runs, newest first, if the newest can be read.
fn readable(
    path: &Path,
    key: &SessionKey,
    runs: impl Iterator<Item = Result<RegistryRow, String>>,
) -> Result<Vec<RegistryRow>> {
    let mut runs = runs.peekable();
    if let Some(Err(reason)) = runs.peek() {
        return Err(Error::unreadable(path, format!("the run record of {key} is damaged ({reason})")));
    }
    Ok(runs.flatten().collect())
}
