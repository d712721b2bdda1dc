//! Opens ordinary files, and tells whether one has changed.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::time::Time;
use crate::{Error, Result, limits};

/// The files that SQLite keeps beside a database, by what it adds to the name.
pub const SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-journal"];

pub fn side_file(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// What `stat` says of a file. Taking one opens nothing, so it is safe on a database.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub inode: u64,
    pub bytes: u64,
    pub owner: Option<u32>,
    modified: SystemTime,
    changed: SystemTime,
    /// File times are coarse, so a second write just after the first may leave the same stamp.
    pub is_settled: bool,
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Option<Self>> {
        Ok(if_present(fs::metadata(path), path)?.map(|metadata| Self::from(&metadata)))
    }

    /// Whether the file is surely as it was when this stamp was taken.
    pub fn still_holds(&self, now: &Self) -> bool {
        self.is_settled && self.looks_like(now)
    }

    pub fn looks_like(&self, other: &Self) -> bool {
        Self { is_settled: other.is_settled, ..*self } == *other
    }

    pub fn modified_at(&self) -> Time {
        self.modified.into()
    }

    /// Unlike the modification time, this is never one that a copy or an archive brought along.
    pub fn changed_at(&self) -> Time {
        self.changed.into()
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        #[cfg(unix)]
        let (inode, owner, changed) = {
            use std::os::unix::fs::MetadataExt;
            let (seconds, nanos) = (metadata.ctime().try_into(), metadata.ctime_nsec().try_into());
            let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds.unwrap_or(0), nanos.unwrap_or(0));
            (metadata.ino(), Some(metadata.uid()), changed)
        };
        #[cfg(windows)]
        let (inode, owner, changed) = (std::os::windows::fs::MetadataExt::creation_time(metadata), None, modified);
        let in_whole_seconds = changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|age| age.subsec_nanos() == 0);
        let grain = Duration::from_millis(if in_whole_seconds { 2000 } else { 20 });
        let is_settled = !Time::now().is_within(grain, changed.into());
        Self { inode, bytes: metadata.len(), owner, modified, changed, is_settled }
    }
}

pub fn if_present<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => Ok(None),
        Err(error) => Err(Error::shortage(&error).unwrap_or_else(|| Error::unreadable(path, error))),
    }
}

/// The only place where this crate opens a file.
pub fn open(path: &Path) -> Result<Option<File>> {
    let Some(link) = if_present(fs::symlink_metadata(path), path)? else { return Ok(None) };
    let real = if link.is_symlink() { fs::canonicalize(path) } else { Ok(path.into()) };
    let Some(real) = if_present(real, path)? else { return Ok(None) };
    // Closing a database's file would drop every POSIX lock that the host process holds on it.
    if real.extension().is_some_and(|extension| extension.as_encoded_bytes().starts_with(b"sqlite")) {
        return Err(Error::unreadable(path, "it is a SQLite file, where text was expected"));
    }
    // Opening a FIFO would block.
    if !link.is_file() && !real.is_file() {
        return Err(Error::unreadable(path, "it is not a regular file"));
    }
    if_present(File::open(real), path)
}

pub fn read_whole(file: File, path: &Path) -> Result<Vec<u8>> {
    let size = file.metadata().map_err(|error| Error::unreadable(path, error))?.len();
    if size > limits::JSON_STORE_BYTES {
        return Err(Error::StoreLimit { path: path.into(), limit: "it is over the limit of 512 MiB for a JSON store" });
    }
    let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or(0) + 1);
    file.take(limits::JSON_STORE_BYTES).read_to_end(&mut bytes).map_err(|error| Error::unreadable(path, error))?;
    Ok(bytes)
}
