//! Opens a store that lives in PostgreSQL (2026.11 on). Its usual SQLite file is then a stub with one row, the
//! anchor, which names the schema that holds the store.

use std::sync::Arc;

use super::{Layout, connection};
use crate::disk::Disk;
use crate::disk::database::{Anchor, Database};
use crate::{Error, Result};

pub const ANCHOR_TABLE: &str = "openclaw_engine_anchor";

pub fn open(disk: &mut Disk, layout: &Layout, stub: &Database) -> Result<Option<Database>> {
    let identity = if stub.has_column(ANCHOR_TABLE, "schema") {
        let sql = format!("SELECT schema, store_id FROM {ANCHOR_TABLE} WHERE engine = 'postgres'");
        let found = disk.query(stub, &sql, &[])?;
        if let [row] = &found.rows[..] { row[0].name().zip(row[1].name()) } else { None }
    } else {
        None
    };
    let Some((schema, store_id)) = identity else {
        return Err(Error::unknown_shape(&stub.path, "its anchor does not name one schema in PostgreSQL"));
    };
    let server = connection::server(disk, layout, &stub.path)?;
    disk.postgres(stub, Arc::new(Anchor { server, schema, store_id }))
}
