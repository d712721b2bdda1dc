//! Opens a database in the one way that changes no file, which depends on the side files that it has.

use std::fs::File;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags, Statement, params_from_iter};
use sessions_wait_core::disk::file::{SIDE_FILES, Stamp, side_file};
use sessions_wait_core::disk::sqlite::{Batch, Cell, Failure, Rows, Snapshot, Version};
use sessions_wait_core::limits;

/// Longer locks are sat out by the waiter, which does not hold up other waits meanwhile.
const BUSY_TIMEOUT: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub struct Files {
    database: Stamp,
    wal: Option<Stamp>,
    shm: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Through the writer's WAL index, mapped read-only.
    Shared,
    /// A rollback-journal database, under ordinary read locks.
    Journal,
    /// A WAL database that nobody has open. Any other way of opening it would create side files.
    Immutable,
    /// A WAL with no index, as in a copy of the folder. The index is built in memory.
    PrivateIndex,
}

pub struct Connection {
    sqlite: rusqlite::Connection,
    id: u64,
    mode: Mode,
    opened_on: Files,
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

    fn agree(&self, other: &Self, same: impl Fn(&Stamp, &Stamp) -> bool) -> bool {
        [(Some(self.database), Some(other.database)), (self.wal, other.wal), (self.shm, other.shm)].iter().all(|pair| {
            match pair {
                (Some(a), Some(b)) => same(a, b),
                (a, b) => a.is_none() && b.is_none(),
            }
        })
    }
}

impl Connection {
    pub fn open(path: &Path, files: Files) -> Result<Self, Failure> {
        #[cfg(unix)]
        super::guard::forbid_writes();
        let mode = match (files.wal, files.shm) {
            (Some(_), Some(_)) => Mode::Shared,
            (Some(wal), None) if wal.bytes > 0 => Mode::PrivateIndex,
            _ if is_in_wal_mode(path).map_err(|error| Failure::Other(error.to_string()))? => Mode::Immutable,
            _ => Mode::Journal,
        };
        let sqlite = connect(path, mode).map_err(failure)?;
        Ok(Self { sqlite, id: RandomState::new().hash_one(path), mode, opened_on: files })
    }

    pub fn suits(&self, files: &Files) -> bool {
        match self.mode {
            Mode::Shared => self.opened_on.agree(files, |then, now| then.inode == now.inode),
            _ => self.opened_on.agree(files, Stamp::still_holds),
        }
    }

    /// Such a reading is good only if no writer came while it lasted.
    pub fn takes_no_locks(&self) -> bool {
        matches!(self.mode, Mode::Immutable | Mode::PrivateIndex)
    }

    pub fn was_undisturbed(&self, before: &Files, after: &Files) -> bool {
        before.agree(
            after,
            |then, now| if self.takes_no_locks() { then.looks_like(now) } else { then.inode == now.inode },
        )
    }

    /// No transaction outlasts a request: an open one would block the gateway's checkpoints.
    pub fn read(&self, batches: &[Batch], digests_only: bool) -> Result<Snapshot, Failure> {
        let run = |sql| self.sqlite.prepare_cached(sql)?.execute([]);
        let number = |sql| self.sqlite.prepare_cached(sql)?.query_row([], |row| row.get(0));
        let read = || {
            run("BEGIN")?;
            let version = Version {
                connection: self.id,
                data: number("PRAGMA data_version")?,
                schema: number("PRAGMA schema_version")?,
            };
            let mut results = Vec::new();
            for batch in batches {
                let mut statement = self.sqlite.prepare_cached(&batch.sql)?;
                for params in &batch.params {
                    results.push(query(&mut statement, params, digests_only)?);
                }
            }
            run("COMMIT")?;
            Ok(Snapshot { version, results })
        };
        read().map_err(failure)
    }
}

/// Byte 18 of the header is the file format's write version.
fn is_in_wal_mode(path: &Path) -> std::io::Result<bool> {
    let mut header = Vec::new();
    File::open(path)?.take(19).read_to_end(&mut header)?;
    Ok(header.get(18) == Some(&2))
}

fn connect(path: &Path, mode: Mode) -> rusqlite::Result<rusqlite::Connection> {
    let options = match mode {
        Mode::Shared | Mode::Journal => "readonly_shm=1",
        Mode::Immutable => "immutable=1",
        Mode::PrivateIndex if cfg!(windows) => "vfs=win32-none",
        Mode::PrivateIndex => "vfs=unix-none",
    };
    let uri =
        format!("file:{}?mode=ro&{options}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let sqlite = rusqlite::Connection::open_with_flags(uri, flags)?;
    sqlite.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // Otherwise a statement with a bound LIMIT is compiled again each time that it runs.
    sqlite.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    sqlite.set_limit(Limit::SQLITE_LIMIT_LENGTH, limits::EVENT_BYTES.try_into().unwrap_or(i32::MAX))?;
    sqlite.set_prepared_statement_cache_capacity(32);
    sqlite.busy_timeout(BUSY_TIMEOUT)?;
    if mode == Mode::PrivateIndex {
        sqlite.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    // Each of the gateway's commits empties the page cache, so a large one would buy nothing.
    sqlite.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512")?;
    // SQLite's own lower() knows only ASCII.
    sqlite.create_scalar_function(
        "fold",
        1,
        FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC,
        |call| Ok(call.get_raw(0).as_bytes().ok().map(|text| String::from_utf8_lossy(text).to_lowercase())),
    )?;
    Ok(sqlite)
}

fn query(statement: &mut Statement, params: &[Cell], digest_only: bool) -> rusqlite::Result<Rows> {
    let params = params.iter().map(|param| match param {
        Cell::Null => ValueRef::Null,
        Cell::Integer(number) => ValueRef::Integer(*number),
        Cell::Bytes(text) => ValueRef::Text(text),
    });
    let (columns, mut hasher, mut rows) =
        (statement.column_count(), foldhash::quality::FixedState::default().build_hasher(), Vec::new());
    let mut found = statement.query(params_from_iter(params))?;
    while let Some(row) = found.next()? {
        let mut cells = Vec::new();
        for column in 0..columns {
            #[expect(
                clippy::cast_possible_truncation,
                reason = "the only reals that are read are times in milliseconds"
            )]
            let (number, bytes) = match row.get_ref(column)? {
                ValueRef::Null => (None, None),
                ValueRef::Integer(number) => (Some(number), None),
                ValueRef::Real(number) => (Some(number as i64), None),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => (None, Some(bytes)),
            };
            (number, bytes).hash(&mut hasher);
            if !digest_only {
                cells.push(
                    number.map(Cell::Integer).or(bytes.map(|bytes| Cell::Bytes(bytes.into()))).unwrap_or(Cell::Null),
                );
            }
        }
        rows.extend((!digest_only).then_some(cells));
    }
    Ok(Rows { digest: hasher.finish(), rows })
}

fn failure(error: rusqlite::Error) -> Failure {
    match error {
        error if error.sqlite_error_code() == Some(ErrorCode::TooBig) => Failure::TooLarge,
        // Its own text would quote the whole statement.
        rusqlite::Error::SqlInputError { msg, .. } => Failure::Other(msg),
        error => Failure::Other(error.to_string()),
    }
}
