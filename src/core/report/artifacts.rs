//! The files that a child was to write. They are only ever `stat`ed, never opened.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use glob::{MatchOptions, Pattern};
use schemars::JsonSchema;
use serde::Serialize;
use walkdir::WalkDir;

use super::About;
use crate::time::Time;
use crate::{Error, Result, limits};

/// File times come from a coarser clock than the host's.
const BEFORE_START: Duration = Duration::from_millis(20);
/// A write that the run began may land just after its end.
const AFTER_END: Duration = Duration::from_secs(5);
const AS_IN_A_SHELL: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Artifacts {
    /// The files that match a glob and changed during the run.
    #[serde(rename = "artifacts")]
    pub found: Vec<Artifact>,
    /// How many more there are than fit in a tool's reply.
    #[serde(rename = "more_artifacts", skip_serializing_if = "Option::is_none")]
    pub left_out: Option<usize>,
    /// The globs that matched no such file.
    #[serde(rename = "missing_artifacts")]
    pub missing: Vec<String>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Artifact {
    /// Relative to the child's `cwd`.
    pub path: String,
    pub bytes: u64,
    pub modified_at: Time,
}

#[derive(Debug, Clone)]
pub struct Glob {
    typed: String,
    /// The leading names that hold no wildcard.
    base: PathBuf,
    rest: PathBuf,
    pattern: Pattern,
}

impl Glob {
    pub fn parse(typed: &str) -> Result<Self> {
        let invalid = |why: &str| Error::InvalidArgument(format!("artifacts: {typed:?} {why}."));
        let names: Vec<_> = Path::new(typed.trim()).components().filter(|name| *name != Component::CurDir).collect();
        if names.is_empty() || typed.contains('\0') || !names.iter().all(|name| matches!(name, Component::Normal(_))) {
            return Err(invalid("must be a relative glob that stays inside the child's cwd, such as \"reports/*.md\""));
        }
        let is_plain = |name: &&Component| !name.as_os_str().to_string_lossy().contains(['*', '?', '[']);
        let (base, rest) = names.split_at(names.iter().take_while(is_plain).count());
        let rest: PathBuf = rest.iter().collect();
        let pattern =
            Pattern::new(&rest.to_string_lossy()).map_err(|error| invalid(&format!("is not a glob: {}", error.msg)))?;
        Ok(Self { typed: typed.into(), base: base.iter().collect(), rest, pattern })
    }

    /// Relative paths. A name such as `[id].md` also stands for itself.
    fn paths(&self, cwd: &Path, is_wanted: &AtomicBool) -> Result<Vec<PathBuf>> {
        let mut paths = vec![self.base.iter().chain(&self.rest).collect()];
        let root = cwd.join(&self.base);
        if self.rest.as_os_str().is_empty() || !is_inside(&root, cwd) {
            return Ok(paths);
        }
        let depth = if self.pattern.as_str().contains("**") { usize::MAX } else { self.rest.iter().count() };
        // The descriptors are the gateway's, so a deep tree must not take one for each level.
        let walk = WalkDir::new(&root).min_depth(1).max_depth(depth).max_open(10).follow_links(true).into_iter();
        for (walked, entry) in walk
            .filter_entry(|entry| !entry.path_is_symlink() || is_inside(entry.path(), cwd))
            .take_while(|_| is_wanted.load(Ordering::Relaxed))
            .enumerate()
        {
            if walked == limits::ARTIFACT_SEARCH {
                return Err(Error::ArgumentLimit(format!(
                    "artifacts: {:?} walks more than the limit of 500,000 files. Narrow it.",
                    self.typed
                )));
            }
            let below = entry.as_ref().ok().and_then(|entry| entry.path().strip_prefix(&root).ok());
            paths.extend(
                below
                    .filter(|below| self.pattern.matches_path_with(below, AS_IN_A_SHELL))
                    .map(|below| self.base.join(below)),
            );
        }
        Ok(paths)
    }
}

fn is_inside(path: &Path, real_cwd: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real.starts_with(real_cwd))
}

/// The walk stops short once `is_wanted` is false.
pub fn collect(globs: &[Glob], run: &About, is_wanted: &AtomicBool) -> Result<Artifacts> {
    let cwd = run.location.as_ref().and_then(|location| Path::new(location.cwd.as_ref()?).canonicalize().ok());
    let written = |cwd: &Path, relative: PathBuf| {
        let path = cwd.join(&relative);
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        let modified_at = Time::from(metadata.modified().ok()?);
        let in_run = run.started_at.is_none_or(|start| modified_at >= start - BEFORE_START)
            && run.ended_at.is_none_or(|end| modified_at <= end + AFTER_END);
        (in_run && is_inside(&path, cwd)).then(|| Artifact {
            path: relative.display().to_string(),
            bytes: metadata.len(),
            modified_at,
        })
    };
    let (mut found, mut missing) = (BTreeMap::new(), Vec::new());
    for glob in globs {
        let files: Vec<_> = match &cwd {
            Some(cwd) => glob.paths(cwd, is_wanted)?.into_iter().filter_map(|path| written(cwd, path)).collect(),
            None => Vec::new(),
        };
        missing.extend(files.is_empty().then(|| glob.typed.clone()));
        found.extend(files.into_iter().map(|file| (file.path.clone(), file)));
        if found.len() > limits::ARTIFACTS {
            return Err(Error::ArgumentLimit(
                "artifacts: the globs match more than the limit of 1,000 files. Narrow them.".into(),
            ));
        }
    }
    Ok(Artifacts { found: found.into_values().collect(), left_out: None, missing })
}
