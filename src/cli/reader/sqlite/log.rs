//! Reads the end of a write-ahead log (sqlite.org/fileformat2.html), to guess which rows the latest commits wrote and
//! whether another is under way. It takes no lock, and a wrong guess only makes a wake late.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::Path;

use sessions_wait_core::disk::database::protocol::{LogPosition, Written, WrittenRow};
use sessions_wait_core::disk::file::side_file;
use sessions_wait_core::disk::hash;

use super::files::IndexHeader;

const LOG_HEADER: u64 = 32;
const FRAME_HEADER: usize = 24;
const MOST_FRAMES: u32 = 64;
/// The first byte of a page that holds a table's rows.
const TABLE_LEAF: u8 = 0x0d;
/// Long enough for a session's key or an id.
const NAME_BYTES: RangeInclusive<usize> = 8..=256;

pub fn written_since(database: &Path, header: &IndexHeader, since: LogPosition) -> Option<Written> {
    let number = |at: usize| Some(u32::from_ne_bytes(*header[at..].first_chunk()?));
    let position = LogPosition { salt: number(32)?, frames: number(16)? };
    let page_bytes = match u16::from_ne_bytes([header[14], header[15]]) {
        1 => 65_536,
        bytes => usize::from(bytes),
    };
    // The log starts again from its first frame, with a new salt, after each checkpoint.
    let seen = if since.salt == position.salt { since.frames } else { 0 };
    let count = position.frames.saturating_sub(seen).min(MOST_FRAMES);
    let frame_bytes = FRAME_HEADER + page_bytes;
    let (mut log, mut frames) = (File::open(side_file(database, "-wal")).ok()?, vec![0; count as usize * frame_bytes]);
    log.seek(SeekFrom::Start(LOG_HEADER + u64::from(position.frames - count) * frame_bytes as u64)).ok()?;
    log.read_exact(&mut frames).ok()?;
    // Frames beyond those that the index counts are left over from before a checkpoint, unless they have its salt.
    // A new log's salt reaches the index only with its first commit.
    let mut next = [0; FRAME_HEADER];
    let may_be_committing =
        log.read_exact(&mut next).is_ok() && (position.frames == 0 || next[8..16] == header[32..40]);
    let rows = frames
        .chunks(frame_bytes)
        .flat_map(|frame| rows_in_page(&frame[FRAME_HEADER..]))
        .map(|row| WrittenRow { digest: hash(row), names: names_in_row(row).map(hash).collect() });
    Some(Written { position, rows: rows.collect(), may_be_committing })
}

/// A row is its length, its id and its content. A long one goes on in other pages, which are not read.
fn rows_in_page(page: &[u8]) -> Vec<&[u8]> {
    let [TABLE_LEAF, _, _, high, low, _, _, _, offsets @ ..] = page else { return Vec::new() };
    let row_at = |offset: &[u8; 2]| {
        let mut row = page.get(u16::from_be_bytes(*offset).into()..)?;
        let length = varint(&mut row)?;
        varint(&mut row)?;
        Some(row.get(..length).unwrap_or(row))
    };
    offsets.as_chunks().0.iter().take(u16::from_be_bytes([*high, *low]).into()).filter_map(row_at).collect()
}

/// A row's content is the length of a list of its columns' types, that list, and the columns.
fn names_in_row(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut types, mut columns) = varint(&mut &*row).and_then(|at| row.split_at_checked(at)).unwrap_or_default();
    varint(&mut types);
    let next_column = move || {
        let kind = varint(&mut types)?;
        let bytes = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0].get(kind).copied().unwrap_or_else(|| (kind - 12) / 2);
        Some((kind > 12, columns.split_off(..bytes)?))
    };
    std::iter::from_fn(next_column)
        .filter_map(|(is_text, column)| (is_text && NAME_BYTES.contains(&column.len())).then_some(column))
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let length = bytes.iter().take(8).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().fold(0, |number, byte| number << 7 | usize::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::super::files::read_header;
    use super::*;

    fn new_database(name: &str) -> (std::path::PathBuf, rusqlite::Connection) {
        let folder = std::env::temp_dir().join(format!("sessions-wait-{name}-{}", std::process::id()));
        std::fs::create_dir_all(&folder).unwrap();
        let path = folder.join("test.sqlite");
        let database = rusqlite::Connection::open(&path).unwrap();
        (path, database)
    }

    #[test]
    fn names_the_rows_of_the_new_commits_only() {
        let (path, database) = new_database("log");
        let rows = "(1, 'agent:main:first', zeroblob(3000)), (70000, 'agent:main:second', zeroblob(3000))";
        database
            .execute_batch(&format!(
                "PRAGMA journal_mode = WAL; CREATE TABLE runs (at, key, payload); INSERT INTO runs VALUES {rows}"
            ))
            .unwrap();
        let index = File::open(side_file(&path, "-shm")).unwrap();
        let mut position =
            written_since(&path, &read_header(&index).unwrap(), LogPosition::default()).unwrap().position;
        for (sql, expected) in [
            ("UPDATE runs SET at = 90000 WHERE at = 70000", vec!["agent:main:second"]),
            ("", vec![]),
            ("PRAGMA wal_checkpoint(TRUNCATE); UPDATE runs SET at = 1.5 WHERE at = 1", vec!["agent:main:first"]),
        ] {
            database.execute_batch(sql).unwrap();
            let written = written_since(&path, &read_header(&index).unwrap(), position).unwrap();
            let names: Vec<_> = written.rows.iter().flat_map(|row| row.names.clone()).collect();
            assert_eq!(names, expected.iter().map(|name| hash(name.as_bytes())).collect::<Vec<_>>(), "{sql}");
            assert!(!written.may_be_committing);
            position = written.position;
        }
        // A cache this small spills to the log before the commit.
        database
            .execute_batch(
                "PRAGMA cache_size = 1; BEGIN; INSERT INTO runs VALUES (2, 'agent:main:third', zeroblob(1e6))",
            )
            .unwrap();
        let written = written_since(&path, &read_header(&index).unwrap(), position).unwrap();
        assert_eq!((written.rows.len(), written.may_be_committing), (0, true));
        drop((database, index));
        std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
    }

    #[test]
    fn only_the_row_that_was_written_gets_a_new_digest() {
        let (path, database) = new_database("rows");
        database.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE runs (key, status)").unwrap();
        let index = File::open(side_file(&path, "-shm")).unwrap();
        let digests_after = |sql| {
            let since = written_since(&path, &read_header(&index).unwrap(), LogPosition::default()).unwrap().position;
            database.execute_batch(sql).unwrap();
            let rows = written_since(&path, &read_header(&index).unwrap(), since).unwrap().rows;
            <[u64; 2]>::try_from(rows.iter().map(|row| row.digest).collect::<Vec<_>>()).unwrap()
        };
        let before = digests_after("INSERT INTO runs VALUES ('first', 'running'), ('second', 'running')");
        let after = digests_after("UPDATE runs SET status = 'stopped' WHERE key = 'second'");
        assert_eq!((before[0] == after[0], before[1] == after[1]), (true, false));
        drop((database, index));
        std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
    }

    #[test]
    fn a_page_that_is_being_overwritten_causes_no_panic() {
        for seed in 0..2000_u64 {
            let mut page: Vec<_> =
                (0..512).map(|at| crate::reader::digest((seed, at)).to_le_bytes()[0] >> (at % 2 * 7)).collect();
            page[0] = TABLE_LEAF;
            page.iter_mut().skip(8).step_by(2).take(20).for_each(|high| *high &= 1);
            assert!(
                rows_in_page(&page).into_iter().flat_map(names_in_row).all(|name| NAME_BYTES.contains(&name.len()))
            );
        }
    }
}
