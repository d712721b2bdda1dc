//! Misuse and unreadable state. Expected results, such as a failed child, are reports.

use std::fmt::Display;
use std::io;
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
    #[error("There is no state folder at {}. Name the gateway's with --state-dir, --profile or OPENCLAW_STATE_DIR (in Node, stateDir).", path.display())]
    NoStateFolder { path: PathBuf },
    #[error("Cannot read {}: {limit}.", path.display())]
    StoreLimit { path: PathBuf, limit: &'static str },
    #[error("{} has an unknown shape: {reason}. A newer sessions-wait may support it.", path.display())]
    UnknownShape { path: PathBuf, reason: String },
    #[error("Reading {} took too long. The disk or the database may be overloaded: try again, with a session key or a run id if you gave a label.", path.display())]
    Slow { path: PathBuf },
    #[error("{} stands for a store in PostgreSQL, which cannot be read: {reason}.", path.display())]
    Postgres { path: PathBuf, reason: String, may_pass: bool },
    #[error("{} stands for a store in PostgreSQL, whose server cannot be reached: {reason}.", path.display())]
    ServerAway { path: PathBuf, reason: String },
    #[error("This process is out of threads, file descriptors or memory: {0}. Try again, or raise its limits.")]
    Shortage(String),
    #[error("Cannot start the database reader {}: {reason}. Reinstall openclaw-sessions-wait.", path.display())]
    ReaderMissing { path: PathBuf, reason: String },
    #[error("The database reader {} is of another version: sessions-wait was upgraded while this process ran. Restart the process (for a gateway: `openclaw gateway restart`).", path.display())]
    ReaderVersion { path: PathBuf },
    #[error("sessions-wait failed internally: {0}. Please report this.")]
    Internal(String),
}

impl Error {
    /// Every value that `code` can give.
    pub const CODES: [&str; 7] = [
        "INVALID_ARGUMENT",
        "LIMIT_EXCEEDED",
        "REFUSED",
        "STATE_UNREADABLE",
        "UNSUPPORTED_STORE",
        "BINARY_MISSING",
        "INTERNAL",
    ];

    pub fn bad_argument(name: &str, reason: impl Display) -> Self {
        Self::InvalidArgument(format!("{name}: {reason}."))
    }

    pub fn unreadable(path: &Path, reason: impl Display) -> Self {
        Self::Unreadable { path: path.into(), reason: reason.to_string() }
    }

    pub fn unknown_shape(path: &Path, reason: impl Display) -> Self {
        Self::UnknownShape { path: path.into(), reason: reason.to_string() }
    }

    /// `None` if the system did not refuse for lack of threads, descriptors or memory.
    pub fn shortage(error: &io::Error) -> Option<Self> {
        // ENFILE and EMFILE, which have no `ErrorKind`. On Windows it is ERROR_TOO_MANY_OPEN_FILES.
        let lacks_descriptors: &[i32] = if cfg!(windows) { &[4] } else { &[23, 24] };
        let is_shortage = matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::OutOfMemory)
            || error.raw_os_error().is_some_and(|code| lacks_descriptors.contains(&code));
        is_shortage.then(|| Self::Shortage(error.to_string()))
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
            Self::Unreadable { .. }
            | Self::NoStateFolder { .. }
            | Self::Slow { .. }
            | Self::Postgres { .. }
            | Self::ServerAway { .. }
            | Self::Shortage(_) => "STATE_UNREADABLE",
            Self::UnknownShape { .. } => "UNSUPPORTED_STORE",
            Self::ReaderMissing { .. } | Self::ReaderVersion { .. } => "BINARY_MISSING",
            Self::Internal(_) => "INTERNAL",
        }
    }

    /// The file that could not be read.
    pub fn store_mut(&mut self) -> Option<&mut PathBuf> {
        match self {
            Self::Unreadable { path, .. }
            | Self::StoreLimit { path, .. }
            | Self::UnknownShape { path, .. }
            | Self::Slow { path }
            | Self::Postgres { path, .. }
            | Self::ServerAway { path, .. } => Some(path),
            _ => None,
        }
    }

    pub fn is_misuse(&self) -> bool {
        matches!(self, Self::InvalidArgument(_) | Self::ArgumentLimit(_) | Self::Refused(_))
    }

    /// Whether trying again may help: the store may only be busy, half written or half migrated.
    pub fn may_pass(&self) -> bool {
        self.is_outage()
            || matches!(
                self,
                Self::Unreadable { .. }
                    | Self::NoStateFolder { .. }
                    | Self::UnknownShape { .. }
                    | Self::Slow { .. }
                    | Self::Postgres { may_pass: true, .. }
            )
    }

    /// Whether the trouble is with the way to the store, and says nothing of the store itself.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Shortage(_) | Self::ServerAway { .. })
    }
}
