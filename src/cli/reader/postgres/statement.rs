//! Runs one of the stores' statements on PostgreSQL, and gives rows as SQLite would.

use sessions_wait_core::disk::database::protocol::{Batch, Cell, Rows};
use sessions_wait_core::limits;
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{Client, Error, Row};

/// A query's digest is the sum of this over its rows. The server works it out, so that a look transfers no rows.
const ROW_DIGEST: &str = "hashtextextended(found_row::text, 0) >> 20";

type Param = (Box<dyn ToSql + Sync>, Type);

pub async fn run(client: &Client, batch: &Batch<'_>, digests_only: bool) -> Result<Vec<Rows>, Error> {
    if digests_only {
        return digests(client, batch).await;
    }
    // OFFSET keeps each column from being worked out twice.
    let sql = with_params(&batch.sql, "$");
    let sql = format!("SELECT {ROW_DIGEST}, found_row.* FROM (SELECT * FROM ({sql}) AS asked OFFSET 0) AS found_row");
    let found = batch.params.iter().map(async |params| {
        let param = |cell: &Cell| -> Param {
            cell.integer()
                .map_or_else(|| (Box::new(text(cell)) as _, Type::TEXT), |number| (Box::new(number) as _, Type::INT8))
        };
        let (mut digest, mut rows) = (0_i64, Vec::new());
        for row in query(client, &sql, params.iter().map(param).collect()).await? {
            digest = digest.wrapping_add(row.try_get(0)?);
            rows.push(
                (1..row.len()).map(|column| Ok(row.try_get::<_, RawCell>(column)?.0)).collect::<Result<_, Error>>()?,
            );
        }
        Ok(Rows { digest: digest.cast_unsigned(), rows })
    });
    futures_util::future::join_all(found).await.into_iter().collect()
}

/// One statement for any number of waits: each parameter travels as an array.
async fn digests(client: &Client, batch: &Batch<'_>) -> Result<Vec<Rows>, Error> {
    let positions: Vec<i64> = (0..).take(batch.params.len()).collect();
    let mut arrays: Vec<Param> = vec![(Box::new(positions), Type::INT8_ARRAY)];
    for index in 0..batch.params.first().map_or(0, |params| params.len()) {
        let cells = batch.params.iter().map(|params| &params[index]);
        arrays.push(if cells.clone().any(|cell| cell.integer().is_some()) {
            (Box::new(cells.map(Cell::integer).collect::<Vec<_>>()), Type::INT8_ARRAY)
        } else {
            (Box::new(cells.map(text).collect::<Vec<_>>()), Type::TEXT_ARRAY)
        });
    }
    let list = |name: fn(usize) -> String| (0..arrays.len()).map(name).collect::<Vec<_>>().join(", ");
    let sql = format!(
        "SELECT (SELECT coalesce(sum({ROW_DIGEST}), 0)::bigint FROM ({}) AS found_row)
         FROM unnest({}) AS given({}) ORDER BY given_0",
        with_params(&batch.sql, "given_"),
        list(|index| format!("${}", index + 1)),
        list(|index| format!("given_{index}")),
    );
    let digest = |row: &Row| Ok(Rows { digest: row.try_get::<_, i64>(0)?.cast_unsigned(), rows: Vec::new() });
    query(client, &sql, arrays).await?.iter().map(digest).collect()
}

async fn query(client: &Client, sql: &str, params: Vec<Param>) -> Result<Vec<Row>, Error> {
    let params: Vec<_> = params.iter().map(|(value, kind)| (&**value, kind.clone())).collect();
    client.query_typed(sql, &params).await
}

/// Writes each `?1` as `prefix` and 1, except inside a string.
fn with_params(sql: &str, prefix: &str) -> String {
    let pieces = sql.split('\'').enumerate();
    let pieces = pieces.map(|(index, piece)| if index % 2 == 0 { piece.replace('?', prefix) } else { piece.into() });
    pieces.collect::<Vec<_>>().join("'")
}

/// PostgreSQL refuses text with a NUL, which it cannot hold either.
fn text(cell: &Cell) -> Option<String> {
    cell.bytes().map(|bytes| String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}"))
}

pub fn is_too_large(found: &Rows) -> bool {
    found.rows.iter().flatten().filter_map(Cell::bytes).any(|bytes| bytes.len() > limits::EVENT_BYTES)
}

struct RawCell(Cell);

type Decoded = Result<RawCell, Box<dyn std::error::Error + Sync + Send>>;

impl FromSql<'_> for RawCell {
    #[expect(clippy::cast_possible_truncation, reason = "the only reals that are read are times in milliseconds")]
    fn from_sql(kind: &Type, raw: &[u8]) -> Decoded {
        Ok(Self(match *kind {
            Type::INT8 => Cell::Integer(i64::from_sql(kind, raw)?),
            Type::INT4 => Cell::Integer(i32::from_sql(kind, raw)?.into()),
            Type::BOOL => Cell::Integer(bool::from_sql(kind, raw)?.into()),
            Type::FLOAT8 => Cell::Integer(f64::from_sql(kind, raw)? as i64),
            Type::TEXT | Type::VARCHAR | Type::NAME | Type::JSON | Type::BYTEA => Cell::Bytes(raw.into()),
            _ => return Err(format!("its type is {kind}").into()),
        }))
    }

    fn from_sql_null(_: &Type) -> Decoded {
        Ok(Self(Cell::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
