//! `audit_events` in `state/openclaw.sqlite`: the host's log of how each turn ended, unless it is turned off.

use crate::Result;
use crate::disk::Disk;
use crate::facts::{Audit, End, Outcome};
use crate::home::Layout;
use crate::key::{RunId, SessionKey};

/// `None` if there is no such log.
pub fn read(disk: &mut Disk, layout: &Layout, key: &SessionKey, id: &RunId) -> Result<Option<Audit>> {
    let state = layout.database(disk, &layout.state_database())?;
    let columns = ["sequence", "run_id", "action", "session_key", "status", "occurred_at"];
    let Some(state) = state.filter(|state| columns.iter().all(|column| state.has_column("audit_events", column)))
    else {
        return Ok(None);
    };
    // The key is compared here, so that the query is sure to use the index of run ids.
    let sql = "SELECT session_key, status, occurred_at FROM audit_events \
               WHERE run_id = ?1 AND action = 'agent.run.finished' ORDER BY sequence DESC";
    let found = disk.query(&state, sql, &[(&**id).into()])?;
    let Some(row) = found.rows.iter().find(|row| row[0].bytes() == Some(key.as_bytes())) else {
        return Ok(Some(Audit::NoEnd));
    };
    let outcome = match row[1].bytes() {
        Some(b"failed" | b"blocked") => Outcome::Failed,
        Some(b"timed_out") => Outcome::TimedOut,
        _ => return Ok(Some(Audit::EndedOtherwise)),
    };
    Ok(Some(Audit::EndedBadly(End { at: row[2].time(), outcome, error: None })))
}
