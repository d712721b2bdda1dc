//! The pieces of SQL that depend on the database's engine.

use crate::disk::database::Database;

/// A field of the JSON in a column, as text. Null if the column holds no JSON.
pub fn json_text(_: &Database, column: &str, path: &[&str]) -> String {
    format!("CASE WHEN json_valid({column}) THEN {column} ->> '$.{}' END", path.join("."))
}

/// Like `json_text`, for a number.
pub fn json_number(database: &Database, column: &str, path: &[&str]) -> String {
    json_text(database, column, path)
}

pub fn contains(_: &Database, text: &str, part: &str) -> String {
    format!("instr({text}, {part}) > 0")
}
