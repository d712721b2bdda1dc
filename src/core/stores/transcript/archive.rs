//! `session_transcript_archives`, which keeps the transcripts of deleted sessions: 2026.8 and later.
//! It has no index on the key, and the host lets it grow to 10 GB.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use super::{Reach, Tail, event};
use crate::disk::Disk;
use crate::disk::database::{Cell, Database};
use crate::facts::{Message, Transcript};
use crate::key::SessionKey;
use crate::time::Time;
use crate::{Error, Result, limits};

const TABLE: &str = "session_transcript_archives";
/// How much of an archive's end is kept while it is unpacked from its start.
const KEPT_MESSAGES: usize = 1000;
/// How many of the latest archives are searched for a key of which nothing else is known.
const LATEST: usize = 500;

/// The id and time of a session's first archive from `since` on or, with no time, of one among the latest.
pub fn id_of(
    disk: &mut Disk,
    database: &Database,
    key: &SessionKey,
    since: Option<Time>,
) -> Result<Option<(Arc<str>, Time)>> {
    if !database.has_table(TABLE) {
        return Ok(None);
    }
    let select = format!("SELECT session_id, created_at FROM {TABLE} WHERE session_key = ?1 AND created_at >=");
    let found = if let Some(since) = since {
        disk.query(
            database,
            &format!("{select} ?2 ORDER BY created_at LIMIT 1"),
            &[Cell::from(&**key), Cell::Integer(since.0)],
        )?
    } else {
        let oldest = format!("SELECT created_at FROM {TABLE} ORDER BY created_at DESC LIMIT 1 OFFSET {LATEST}");
        disk.query(
            database,
            &format!("{select} coalesce(({oldest}), 0) ORDER BY created_at DESC LIMIT 1"),
            &[Cell::from(&**key)],
        )?
    };
    Ok(found.rows.first().and_then(|row| row[0].name().zip(row[1].time())))
}

/// Oldest first.
pub fn all_since(disk: &mut Disk, database: &Database, since: Time) -> Result<Vec<(SessionKey, Arc<str>)>> {
    if !database.has_table(TABLE) {
        return Ok(Vec::new());
    }
    let sql = format!("SELECT session_key, session_id FROM {TABLE} WHERE created_at >= ?1 ORDER BY created_at");
    let found = disk.query(database, &sql, &[Cell::Integer(since.0)])?;
    Ok(found.rows.iter().filter_map(|row| row[0].name().zip(row[1].name())).collect())
}

pub fn by_id(disk: &mut Disk, database: &Database, session_id: &str, reach: Reach) -> Result<Option<Transcript>> {
    if !database.has_table(TABLE) {
        return Ok(None);
    }
    let sql =
        format!("SELECT encoding, archive_blob FROM {TABLE} WHERE session_id = ?1 ORDER BY created_at DESC LIMIT 1");
    let found = disk.query(database, &sql, &[session_id.into()])?;
    let Some(row) = found.rows.first() else { return Ok(None) };
    let blob = row[1].bytes().unwrap_or_default();
    let lines: Box<dyn Read> = match row[0].bytes() {
        Some(b"zstd") => {
            Box::new(zstd::Decoder::with_buffer(blob).map_err(|error| Error::unreadable(&database.path, error))?)
        }
        _ => Box::new(blob),
    };
    read_forwards(&database.path, lines, reach).map(Some)
}

fn read_forwards(path: &Path, lines: impl Read, reach: Reach) -> Result<Transcript> {
    let mut lines = BufReader::new(lines.take(limits::JSON_STORE_BYTES));
    let (mut tail, mut last, mut count, mut line) = (Tail::new(reach), VecDeque::new(), 0, Vec::new());
    loop {
        line.clear();
        match (&mut lines).take(limits::EVENT_BYTES as u64 + 1).read_until(b'\n', &mut line) {
            Ok(length) if length > limits::EVENT_BYTES => return Err(Error::event_too_large(path)),
            Ok(0) if lines.get_ref().limit() > 0 => break,
            Ok(0) => {
                return Err(Error::StoreLimit { path: path.into(), limit: "an archive is over the limit of 512 MiB" });
            }
            Ok(_) => {}
            // Its end is what matters, and that is lost.
            Err(_) => {
                return Ok(Transcript { messages: vec![Message::GAP], message_count: count, ..Transcript::default() });
            }
        }
        if let Ok(Some(message)) = event::parse(&line) {
            count += 1;
            last.push_back(message);
            last.drain(..last.len().saturating_sub(KEPT_MESSAGES));
        }
    }
    let _ = last.into_iter().rev().try_for_each(|message| tail.push(message));
    Ok(tail.finish(count))
}
