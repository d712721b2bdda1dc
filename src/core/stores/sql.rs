//! The pieces of SQL that depend on the database's engine. All the rest is written so that both take it.

use crate::disk::database::{Cell, Database};

/// JavaScript writes escapes that PostgreSQL refuses to unpack, wherever in the document they stand: a NUL, and half
/// of a surrogate pair. The first group keeps an escaped backslash from being taken for the start of one.
const BAD_ESCAPE: &str = r"(?<!\\)((?:\\\\)*)\\u(?:0000|d[89a-f]..)";

/// A field of the JSON in a column, as text. Null if the column holds no JSON.
pub fn json_text(database: &Database, column: &str, path: &[&str]) -> String {
    if !database.is_postgres() {
        return format!("CASE WHEN json_valid({column}) THEN {column} ->> '$.{}' END", path.join("."));
    }
    // PostgreSQL parses the document anew for each field, so one that it cannot have is ruled out first.
    let may_have: Vec<_> = path.iter().map(|name| format!("{column} LIKE '%\"{name}\"%'")).collect();
    let mended = format!(
        r"CASE WHEN strpos({column}, '\u') > 0 THEN regexp_replace({column}, '{BAD_ESCAPE}', '\1\\ufffd', 'gi') ELSE {column} END"
    );
    format!(
        "CASE WHEN {} AND pg_input_is_valid({column}, 'json') THEN ({mended})::json #>> '{{{}}}' END",
        may_have.join(" AND "),
        path.join(",")
    )
}

/// Like `json_text`, for a whole number.
pub fn json_number(database: &Database, column: &str, path: &[&str]) -> String {
    let text = json_text(database, column, path);
    if database.is_postgres() { format!("substring({text} FROM '^[0-9]{{1,18}}')::bigint") } else { text }
}

pub fn contains(database: &Database, text: &str, part: &str) -> String {
    format!("{}({text}, {part}) > 0", if database.is_postgres() { "strpos" } else { "instr" })
}

/// The parameters of `key >= ?1 AND key < ?2` that find the keys with this prefix by their index.
pub fn prefix_range(prefix: &str) -> [Cell; 2] {
    [prefix, &format!("{prefix}{}", char::MAX)].map(Cell::from)
}
