//! What the reader meets if a gateway stops just as a database is opened. This has a process of its own, since no
//! SQLite connection can write once `forbid_writes` has run.

#[path = "../reader/sqlite/read_only.rs"]
mod read_only;

use std::fs;

use rusqlite::{Connection, OpenFlags};

#[test]
fn sqlite_neither_creates_nor_deletes_a_side_file() {
    let folder = std::env::temp_dir().join(format!("sessions-wait-read-only-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    let (closed, emptied) = (folder.join("closed.sqlite"), folder.join("emptied.sqlite"));
    Connection::open(&closed).unwrap().execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE runs (key)").unwrap();
    fs::write(&emptied, "").unwrap();
    fs::write(folder.join("emptied.sqlite-wal"), "left over").unwrap();

    read_only::forbid_writes();
    for path in [closed, emptied] {
        let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        database.execute_batch("SELECT * FROM runs").unwrap_err();
    }

    let mut names: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["closed.sqlite", "emptied.sqlite", "emptied.sqlite-wal"]);
    fs::remove_dir_all(folder).unwrap();
}
