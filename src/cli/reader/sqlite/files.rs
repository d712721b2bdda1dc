//! A database's files, and what they say of it without a connection or a lock.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use sessions_wait_core::disk::database::protocol::Failure;
use sessions_wait_core::disk::file::{SIDE_FILES, Stamp, side_file};

use crate::reader::digest;

/// The start of the `-shm` file: two copies of a header that counts the commits in the write-ahead log and holds their
/// checksum. A commit becomes readable at the moment when it is written there (sqlite.org/walformat.html).
pub type IndexHeader = [u8; 96];

#[derive(Clone, Copy)]
pub struct Files {
    pub database: Stamp,
    pub wal: Option<Stamp>,
    shm: Option<Stamp>,
}

impl Files {
    /// `None` for a database that is missing, or so new that it is empty.
    pub fn of(path: &Path) -> Result<Option<Self>, Failure> {
        let stamp = |path: &Path| match path.metadata() {
            Ok(metadata) if metadata.is_file() => Ok(Some(Stamp::from(&metadata))),
            Ok(_) => Err(Failure::Other(format!("{} is not a regular file", path.display()))),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Failure::Other(error.to_string())),
        };
        let Some(database) = stamp(path)?.filter(|database| database.bytes > 0) else { return Ok(None) };
        let [wal, shm, journal] = SIDE_FILES.map(|suffix| stamp(&side_file(path, suffix)));
        journal?;
        Ok(Some(Self { database, wal: wal?, shm: shm? }))
    }

    /// Whether there is a write-ahead log with its index, as there is while a gateway has the database open.
    pub fn has_index(&self) -> bool {
        self.wal.is_some() && self.shm.is_some()
    }

    pub fn open_index(&self, path: &Path) -> Option<File> {
        self.has_index().then(|| File::open(side_file(path, "-shm")).ok())?
    }

    /// Only for when this process has no connection to the database, whose locks would go as the file closes.
    pub fn index_header(&self, path: &Path) -> Option<IndexHeader> {
        read_header(&self.open_index(path)?)
    }

    /// A number that changes with the database's contents. `None` if the files cannot vouch for them just now.
    pub fn data_version(&self, header: Option<IndexHeader>) -> Option<u64> {
        let mut wal = self.wal;
        if self.has_index() {
            // The header tells of a second write within one tick of the file clock.
            wal.as_mut()?.is_settled = header.is_some();
        }
        (self.database.is_settled && wal.is_none_or(|wal| wal.is_settled)).then(|| digest((self.database, wal, header)))
    }

    /// SQLite's count of changes to the schema means something only while the files stay the same ones.
    pub fn schema_version(&self, count: i64) -> u64 {
        match self.shm.filter(|_| self.has_index()) {
            Some(shm) => digest((count, self.database.inode, shm.inode)),
            None => digest((count, self.database.inode, self.database.changed_at().0)),
        }
    }

    /// Whether a connection that was opened on these files may be used on those.
    pub fn still_serve(&self, now: &Self) -> bool {
        self.agree(now, if self.has_index() { is_same_file } else { Stamp::still_holds })
    }

    /// Whether nothing has happened to the files that locks would not have covered.
    pub fn were_undisturbed(&self, after: &Self) -> bool {
        self.agree(after, if self.has_index() { is_same_file } else { Stamp::looks_like })
    }

    fn agree(&self, other: &Self, same: fn(&Stamp, &Stamp) -> bool) -> bool {
        [(Some(self.database), Some(other.database)), (self.wal, other.wal), (self.shm, other.shm)].iter().all(|pair| {
            match pair {
                (Some(a), Some(b)) => same(a, b),
                (a, b) => a.is_none() && b.is_none(),
            }
        })
    }
}

fn is_same_file(a: &Stamp, b: &Stamp) -> bool {
    a.inode == b.inode
}

pub fn read_header(mut index: &File) -> Option<IndexHeader> {
    let mut header = [0; 96];
    index.rewind().and_then(|()| index.read_exact(&mut header)).ok().map(|()| header)
}
