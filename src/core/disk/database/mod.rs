//! Databases, at arm's length.
//!
//! POSIX drops all of a process's locks on a file when the process closes any descriptor of it. A gateway
//! that loaded the addon would so lose its locks, and then its writes. This crate therefore only *asks* for
//! rows, and a reader process opens SQLite and connects to PostgreSQL.

mod cache;
pub mod protocol;
mod reader;
mod readers;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

pub(super) use self::cache::Cache;
pub use self::protocol::{Anchor, Cell, Rows, Server};
use self::protocol::{Version, Want};
pub use self::readers::Program;
pub(super) use self::readers::Readers;
use crate::Result;

/// Which database is meant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Address {
    /// The SQLite file. For a store in PostgreSQL, it is the file that holds the anchor.
    pub path: Arc<Path>,
    pub anchor: Option<Arc<Anchor>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Query {
    sql: Arc<str>,
    pub params: Arc<[Cell]>,
}

/// A database that exists, and what tables it has.
#[derive(Clone)]
pub struct Database {
    pub path: Arc<Path>,
    pub anchor: Option<Arc<Anchor>>,
    pub(super) version: Version,
    tables: Rc<Tables>,
}

struct Tables {
    /// The schema's version when they were listed.
    listed_at: u64,
    /// Columns are listed on first need: most of OpenClaw's hundred tables are of no interest.
    columns: HashMap<String, RefCell<Option<Vec<String>>>>,
    readers: Rc<Readers>,
}

impl Database {
    pub fn is_postgres(&self) -> bool {
        self.anchor.is_some()
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.tables.columns.contains_key(table)
    }

    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.tables.columns.keys().map(String::as_str)
    }

    /// If the columns cannot be listed, the whole reading fails with that error.
    pub fn has_column(&self, table: &str, column: &str) -> bool {
        let Some(columns) = self.tables.columns.get(table) else { return false };
        let mut columns = columns.borrow_mut();
        if columns.is_none() {
            let sql = if self.is_postgres() {
                "SELECT attname FROM pg_attribute
                 WHERE attrelid = to_regclass(quote_ident(?1)) AND attnum > 0 AND NOT attisdropped"
            } else {
                "SELECT name FROM pragma_table_info(?1)"
            };
            let readers = &self.tables.readers;
            match names(readers, &self.address(), sql, &[table.into()]) {
                Ok((_, names)) => *columns = Some(names),
                Err(error) => readers.spoil_reading(error),
            }
        }
        columns.iter().flatten().any(|name| name == column)
    }

    fn open(readers: &Rc<Readers>, address: &Address) -> Result<Self> {
        let sql = if address.anchor.is_some() {
            "SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
             WHERE nspname = current_schema() AND relkind IN ('r', 'p')"
        } else {
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        };
        let (version, names) = names(readers, address, sql, &[])?;
        let columns = names.into_iter().map(|name| (name, RefCell::default())).collect();
        let tables = Rc::new(Tables { listed_at: version.schema, columns, readers: readers.clone() });
        Ok(Self { path: address.path.clone(), anchor: address.anchor.clone(), version, tables })
    }

    pub(super) fn address(&self) -> Address {
        Address { path: self.path.clone(), anchor: self.anchor.clone() }
    }

    pub(super) fn schema_version(&self) -> u64 {
        self.tables.listed_at
    }
}

fn names(readers: &Readers, address: &Address, sql: &str, params: &[Cell]) -> Result<(Version, Vec<String>)> {
    let snapshot = readers.run(address, Want::rows(sql, params))?;
    let rows = snapshot.results.iter().flat_map(|found| &found.rows);
    Ok((snapshot.version, rows.filter_map(|row| row[0].name()).collect()))
}
