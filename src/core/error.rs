//! Misuse and unreadable state. Expected results, such as a failed child, are reports.

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    InvalidArgument(String),
    #[error("{0}")]
    ArgumentLimit(String),
    #[error("{0}")]
    Refused(String),
    #[error("Cannot read {}: {reason}. Check the file and its permissions, or run `sessions-wait doctor`.", path.display())]
    Unreadable { path: PathBuf, reason: String },
    #[error("Cannot read {}: {limit}.", path.display())]
    StoreLimit { path: PathBuf, limit: &'static str },
    #[error("{} has an unknown shape: {reason}. A newer sessions-wait may support it.", path.display())]
    UnknownShape { path: PathBuf, reason: String },
    #[error("{} is a stub: this gateway keeps its state in PostgreSQL, which sessions-wait cannot read. Use OpenClaw's own waits.", path.display())]
    Postgres { path: PathBuf },
    #[error("Cannot start the SQLite reader {}: {reason}. Reinstall openclaw-sessions-wait.", path.display())]
    ReaderMissing { path: PathBuf, reason: String },
    #[error("sessions-wait failed internally: {0}. Please report this.")]
    Internal(String),
}

impl Error {
    pub fn unreadable(path: &Path, reason: impl Display) -> Self {
        Self::Unreadable { path: path.into(), reason: reason.to_string() }
    }

    pub fn unknown_shape(path: &Path, reason: impl Display) -> Self {
        Self::UnknownShape { path: path.into(), reason: reason.to_string() }
    }

    pub fn event_too_large(path: &Path) -> Self {
        Self::StoreLimit { path: path.into(), limit: "one transcript event is over the limit of 64 MiB" }
    }

    pub fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        Self::Internal(text.unwrap_or("a panic").to_owned())
    }

    pub fn code(&self) -> &'static str {
        match self {
            Self::InvalidArgument(_) => "INVALID_ARGUMENT",
            Self::ArgumentLimit(_) | Self::StoreLimit { .. } => "LIMIT_EXCEEDED",
            Self::Refused(_) => "REFUSED",
            Self::Unreadable { .. } => "STATE_UNREADABLE",
            Self::UnknownShape { .. } | Self::Postgres { .. } => "UNSUPPORTED_STORE",
            Self::ReaderMissing { .. } => "BINARY_MISSING",
            Self::Internal(_) => "INTERNAL",
        }
    }

    pub fn is_misuse(&self) -> bool {
        matches!(self, Self::InvalidArgument(_) | Self::ArgumentLimit(_) | Self::Refused(_))
    }

    /// Whether the store may only be busy, half written or half migrated.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unreadable { .. } | Self::UnknownShape { .. })
    }
}
