//! `operator_approvals` in `state/openclaw.sqlite`: what runs have asked a person to allow (2026.8 on).

use std::sync::Arc;

use crate::Result;
use crate::disk::Disk;
use crate::home::Layout;
use crate::key::SessionKey;
use crate::time::Time;

/// The id of each that is pending, and when it expires.
pub fn pending(disk: &mut Disk, layout: &Layout, key: &SessionKey) -> Result<Vec<(Arc<str>, Time)>> {
    let state = layout.database(disk, &layout.state_database())?;
    let Some(state) = state.filter(|state| state.has_column("operator_approvals", "source_session_key")) else {
        return Ok(Vec::new());
    };
    let optional = |column| if state.has_column("operator_approvals", column) { column } else { "NULL" };
    // Few are ever pending, so all waits share one query.
    let sql = format!(
        "SELECT source_session_key, {}, {} FROM operator_approvals WHERE status = 'pending'",
        optional("approval_id"),
        optional("expires_at_ms")
    );
    let found = disk.query(&state, &sql, &[])?;
    let own = found.rows.iter().filter(|row| row[0].bytes() == Some(key.as_bytes()));
    Ok(own.map(|row| (row[1].name().unwrap_or_default(), row[2].time().unwrap_or(Time::NEVER))).collect())
}
