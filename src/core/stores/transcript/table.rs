//! `transcript_events`: 2026.8 and later. From 2026.9 a long event is a zstd frame.

use std::io::Read;
use std::path::Path;

use super::{Reach, Tail};
use crate::disk::Disk;
use crate::disk::database::{Cell, Database};
use crate::facts::Transcript;
use crate::stores::sql;
use crate::{Error, Result, limits};

const ACTIVE: &str = "session_transcript_active_events";
const INDEX_STATE: &str = "session_transcript_index_state";

/// Two columns for the transcript whose id is `session_id`: its number of messages, and the number of its last
/// event, which makes the row change with each new one.
pub fn count_and_last_seq(database: &Database, session_id: &str) -> String {
    let of_session = format!("AS own WHERE own.session_id = {session_id}");
    let count = if database.has_table(ACTIVE) {
        format!("SELECT max(message_position) + 1 FROM {ACTIVE} {of_session} AND message_position IS NOT NULL")
    } else {
        let is_message = sql::contains(database, "event_json", r#"'"role"'"#);
        format!("SELECT count(*) FROM transcript_events {of_session} AND (event_json IS NULL OR {is_message})")
    };
    format!("({count}), (SELECT max(own.seq) FROM transcript_events {of_session})")
}

fn page_sql(database: &Database, reach: Reach) -> String {
    let packed = if database.has_column("transcript_events", "event_zstd") { "event_zstd" } else { "NULL" };
    // A rewind leaves abandoned events in the table. Those that the index has not reached yet count.
    let is_live = if database.has_table(ACTIVE) && !matches!(reach, Reach::AllBranchesSince(_)) {
        let mut indexed = format!("(SELECT max(event_seq) FROM {ACTIVE} WHERE session_id = ?1), -1");
        if database.has_column(INDEX_STATE, "indexed_seq") {
            indexed = format!("(SELECT indexed_seq FROM {INDEX_STATE} WHERE session_id = ?1), {indexed}");
        }
        // Only a message that has lost its body leaves a gap.
        let matters = format!("message_position IS NOT NULL OR event_json IS NOT NULL OR {packed} IS NOT NULL");
        format!(
            "seq > coalesce({indexed}) OR EXISTS (SELECT 1 FROM {ACTIVE} WHERE session_id = ?1 AND event_seq = seq AND ({matters}))"
        )
    } else {
        "TRUE".into()
    };
    format!(
        "SELECT seq, event_json, {packed} FROM transcript_events WHERE session_id = ?1 AND seq < ?2 AND ({is_live}) ORDER BY seq DESC LIMIT ?3"
    )
}

pub fn read(
    disk: &mut Disk,
    database: &Database,
    session_id: &str,
    message_count: usize,
    reach: Reach,
) -> Result<Transcript> {
    let (sql, mut tail) = (page_sql(database, reach), Tail::new(reach));
    let (mut before, mut page_size) = (i64::MAX, 4_u16);
    'pages: loop {
        let page = disk.query_bulk(
            database,
            &sql,
            &[session_id.into(), Cell::Integer(before), Cell::Integer(page_size.into())],
        )?;
        for row in &page.rows {
            let unpacked = row[2].bytes().map(|frame| unpack(&database.path, frame)).transpose()?.flatten();
            if tail.take(row[1].bytes().or(unpacked.as_deref())).is_break() {
                break 'pages;
            }
        }
        match page.rows.last().and_then(|row| row[0].integer()) {
            Some(seq) if page.rows.len() == usize::from(page_size) => {
                (before, page_size) = (seq, (page_size * 3).min(100))
            }
            _ => break,
        }
    }
    Ok(Transcript { has_searchable_prompts: true, ..tail.finish(message_count) })
}

/// `None` if the frame is damaged.
fn unpack(path: &Path, frame: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut event = Vec::new();
    let decoder = zstd::Decoder::with_buffer(frame);
    let read = decoder.and_then(|decoder| decoder.take(limits::EVENT_BYTES as u64 + 1).read_to_end(&mut event));
    if event.len() > limits::EVENT_BYTES {
        return Err(Error::event_too_large(path));
    }
    Ok(read.ok().map(|_| event))
}
