//! Opens a database in the one way that changes no file, which depends on the side files that it has.

use std::fs::File;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags, Statement, params_from_iter};
use sessions_wait_core::disk::database::protocol::{Cell, Failure, Rows, Snapshot, Version, Want};
use sessions_wait_core::limits;

use super::files::{Files, IndexHeader, read_header};

/// Longer locks are sat out by the waiter, which does not hold up other waits meanwhile.
const BUSY_TIMEOUT: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq)]
enum OpenMode {
    /// Through the writer's WAL index, mapped read-only.
    Shared,
    /// A rollback-journal database, under ordinary read locks.
    Journal,
    /// A WAL database that nobody has open. Any other way of opening it would create side files.
    Immutable,
    /// A WAL with no index, as in a copy of the folder. The index is built in memory.
    PrivateIndex,
}

pub struct SqliteConnection {
    sqlite: rusqlite::Connection,
    /// The `-shm` file. Closing it drops SQLite's locks on it too, so it comes after `sqlite` and closes after it.
    index: Option<File>,
    mode: OpenMode,
    pub opened_on: Files,
}

impl SqliteConnection {
    pub fn open(path: &Path, files: Files) -> Result<Self, Failure> {
        super::read_only::forbid_writes();
        let mode = match files.wal {
            _ if files.has_index() => OpenMode::Shared,
            Some(wal) if wal.bytes > 0 => OpenMode::PrivateIndex,
            _ if is_in_wal_mode(path).map_err(|error| Failure::Other(error.to_string()))? => OpenMode::Immutable,
            _ => OpenMode::Journal,
        };
        let sqlite = connect(path, mode).map_err(failure)?;
        Ok(Self { sqlite, index: files.open_index(path), mode, opened_on: files })
    }

    /// Such a reading is good only if no writer came while it lasted.
    pub fn takes_no_locks(&self) -> bool {
        matches!(self.mode, OpenMode::Immutable | OpenMode::PrivateIndex)
    }

    pub fn index_header(&self) -> Option<IndexHeader> {
        read_header(self.index.as_ref()?)
    }

    /// No transaction outlasts a request: an open one would block the gateway's checkpoints.
    pub fn read(&self, files: &Files, want: &Want) -> Result<Snapshot, Failure> {
        let run = |sql| self.sqlite.prepare_cached(sql)?.execute([]);
        let read = || {
            let header = self.index_header();
            run("BEGIN")?;
            let schema_changes =
                self.sqlite.prepare_cached("PRAGMA schema_version")?.query_row([], |row| row.get(0))?;
            // If a commit came just as the transaction began, it gets a version that is like no other.
            let data = files.data_version(header).filter(|_| self.index_header() == header);
            let data = data.unwrap_or_else(|| RandomState::new().hash_one(()));
            let mut results = Vec::new();
            for batch in want.batches() {
                let mut statement = self.sqlite.prepare_cached(&batch.sql)?;
                for params in &batch.params {
                    results.push(query(&mut statement, params, matches!(want, Want::Digests(_)))?);
                }
            }
            run("COMMIT")?;
            Ok(Snapshot { version: Version { data, schema: files.schema_version(schema_changes) }, results })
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

fn connect(path: &Path, mode: OpenMode) -> rusqlite::Result<rusqlite::Connection> {
    let options = match mode {
        OpenMode::Shared | OpenMode::Journal => "readonly_shm=1",
        OpenMode::Immutable => "immutable=1",
        OpenMode::PrivateIndex if cfg!(windows) => "vfs=win32-none",
        OpenMode::PrivateIndex => "vfs=unix-none",
    };
    let uri =
        format!("file:{}?mode=ro&{options}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let sqlite = rusqlite::Connection::open_with_flags(uri, flags)?;
    sqlite.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // Otherwise a statement with a bound LIMIT is compiled again each time that it runs.
    sqlite.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    sqlite.set_limit(Limit::SQLITE_LIMIT_LENGTH, limits::EVENT_BYTES.try_into().unwrap_or(i32::MAX))?;
    sqlite.set_prepared_statement_cache_capacity(64);
    sqlite.busy_timeout(BUSY_TIMEOUT)?;
    if mode == OpenMode::PrivateIndex {
        sqlite.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    // Each of the gateway's commits empties the page cache, so a large one would buy nothing.
    sqlite.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512")?;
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
    let reason = match error {
        error if error.sqlite_error_code() == Some(ErrorCode::TooBig) => return Failure::TooLarge,
        // Its own text would quote the whole statement.
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        error => error.to_string(),
    };
    if reason.starts_with("no such ") { Failure::UnknownShape(reason) } else { Failure::Other(reason) }
}
