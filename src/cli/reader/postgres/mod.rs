//! Reads a store in PostgreSQL: one short read-only transaction for each request, sent in one piece.
//!
//! Nothing is prepared or set beyond that transaction, so it also works through a connection pooler.

mod settings;
mod statement;
mod tls;

use std::error::Error as _;
use std::time::{Duration, Instant};

use futures_util::future::{join_all, join3};
use sessions_wait_core::disk::database::protocol::{Failure, Request, Snapshot, Version, Want};
use sessions_wait_core::disk::database::{Anchor, Server};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error, SimpleQueryMessage};

use self::settings::Settings;
use super::{Open, digest};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// All waits share the connection, so no statement may keep it for long.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(8);
/// The server's list of finished transactions, which changes with every commit. Asking for it reads no table.
const POLL: &str = "pg_current_snapshot()::text || extract(epoch FROM pg_postmaster_start_time())";

pub struct PostgresConnection {
    /// Taken when it closes.
    client: Option<Client>,
    socket: JoinHandle<Result<(), Error>>,
    runtime: Runtime,
    /// The role, server and database, for messages.
    name: String,
}

pub fn answer(
    open: &mut Open<Server, PostgresConnection>,
    anchor: &Anchor,
    request: &Request,
) -> Result<Snapshot, Failure> {
    let mut known = open.remove(&anchor.server).map(|(connection, _)| connection);
    loop {
        let is_new = known.is_none();
        let connection = known.take().map_or_else(|| PostgresConnection::open(&anchor.server), Ok)?;
        match connection.read(anchor, request) {
            // The server may have restarted since the last request.
            Err(Failure::ServerAway(_)) if !is_new && connection.client().is_closed() => {}
            Err(away @ Failure::ServerAway(_)) => return Err(away),
            reply => {
                open.insert(anchor.server.clone(), (connection, Instant::now()));
                return reply;
            }
        }
    }
}

impl PostgresConnection {
    fn open(server: &Server) -> Result<Self, Failure> {
        let wrong = |reason| Failure::Postgres { reason, may_pass: false };
        let settings = Settings::parse(server).map_err(wrong)?;
        let (tls, name) = (tls::connector(&settings).map_err(wrong)?, settings.name());
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Failure::Other(error.to_string()))?;
        let config = settings.config().map_err(wrong)?;
        let connected = runtime.block_on(async { timeout(CONNECT_TIMEOUT, config.connect(tls)).await });
        match connected.map(|connected| connected.map_err(|error| failure(&name, &error, false))) {
            Ok(Ok((client, socket))) => Ok(Self { client: Some(client), socket: runtime.spawn(socket), runtime, name }),
            failed => {
                // A lookup of the host's name may still be hanging.
                runtime.shutdown_background();
                Err(failed.ok().and_then(Result::err).unwrap_or_else(|| silent(&name)))
            }
        }
    }

    fn client(&self) -> &Client {
        self.client.as_ref().expect("it is there until the connection is dropped")
    }

    fn read(&self, anchor: &Anchor, request: &Request) -> Result<Snapshot, Failure> {
        let read = async {
            if let Want::Version(Some(last)) = request.want {
                let polled = self.client().simple_query(&format!("SELECT {POLL}")).await;
                let polled = polled.map_err(|error| failure(&self.name, &error, true))?;
                if column(&polled, 0).any(|poll| digest((&anchor.server, poll)) == last.data) {
                    return Ok(Snapshot { version: last, results: Vec::new() });
                }
            }
            self.transaction(anchor, request).await
        };
        let limit = STATEMENT_TIMEOUT + Duration::from_secs(1);
        self.runtime.block_on(async { timeout(limit, read).await }).unwrap_or_else(|_| Err(silent(&self.name)))
    }

    async fn transaction(&self, anchor: &Anchor, request: &Request<'_>) -> Result<Snapshot, Failure> {
        let (client, schema) = (self.client(), format!("\"{}\"", anchor.schema.replace('"', "\"\"")));
        // The last column changes when the host migrates its tables, or adds one.
        let begin = format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
             SET LOCAL search_path = {schema}; SET LOCAL statement_timeout = {}; SET LOCAL jit = off;
             SELECT {POLL}, store_id, meta::text || meta.tableoid || (
               SELECT count(*) FROM pg_depend
               WHERE refclassid = 'pg_namespace'::regclass AND refobjid = to_regnamespace(quote_ident(current_schema())))
             FROM {schema}.openclaw_schema_meta AS meta ORDER BY 3",
            STATEMENT_TIMEOUT.as_millis()
        );
        let batches = request
            .want
            .batches()
            .iter()
            .map(|batch| statement::run(client, batch, matches!(request.want, Want::Digests(_))));
        // Each is sent when it is first polled, so in this order, and none waits for the reply to another.
        let (meta, batches, _) =
            join3(client.simple_query(&begin), join_all(batches), client.batch_execute("COMMIT")).await;

        let mismatch = |reason| Failure::Postgres { reason, may_pass: true };
        let meta = meta.map_err(|error| match failure(&self.name, &error, true) {
            Failure::UnknownShape(_) => mismatch(format!(
                "its anchor names the schema {schema}, which is missing from {}. Check that this is the gateway's database",
                self.name
            )),
            other => other,
        })?;
        if !column(&meta, 1).any(|store_id| store_id == anchor.store_id) {
            return Err(mismatch(format!(
                "its anchor does not match the store_id of the schema {schema} in {}. Restore the two from one backup",
                self.name
            )));
        }
        let version = Version {
            data: digest((&anchor.server, column(&meta, 0).next().unwrap_or_default())),
            schema: digest(column(&meta, 2).collect::<Vec<_>>()),
        };
        let mut results = Vec::new();
        for batch in batches {
            results.extend(batch.map_err(|error| failure(&self.name, &error, true))?);
        }
        if results.iter().any(statement::is_too_large) {
            Err(Failure::TooLarge)
        } else {
            Ok(Snapshot { version, results })
        }
    }
}

/// Says goodbye, so that the server logs no broken connection.
impl Drop for PostgresConnection {
    fn drop(&mut self) {
        self.client = None;
        let _ = self.runtime.block_on(async { timeout(Duration::from_millis(100), &mut self.socket).await });
    }
}

fn column(messages: &[SimpleQueryMessage], index: usize) -> impl Iterator<Item = &str> {
    messages
        .iter()
        .filter_map(move |message| if let SimpleQueryMessage::Row(row) = message { row.get(index) } else { None })
}

fn silent(name: &str) -> Failure {
    Failure::ServerAway(format!("{name} does not answer"))
}

fn failure(name: &str, error: &Error, is_connected: bool) -> Failure {
    let Some(refusal) = error.as_db_error() else {
        let cause = error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
        let io = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
        // TLS reports a certificate that it does not trust as invalid data.
        let is_away = error.is_closed() || io.is_some_and(|io| io.kind() != std::io::ErrorKind::InvalidData);
        let reason = format!("{name}: {cause}");
        return if is_away {
            Failure::ServerAway(reason)
        } else {
            Failure::Postgres { reason, may_pass: is_connected }
        };
    };
    let (code, reason) = (refusal.code(), format!("{name}: {}", refusal.message()));
    match code {
        _ if *code == SqlState::QUERY_CANCELED => Failure::TooSlow,
        _ if [SqlState::UNDEFINED_TABLE, SqlState::UNDEFINED_COLUMN].contains(code) => {
            Failure::UnknownShape(format!("in PostgreSQL, {}", refusal.message()))
        }
        // The classes for a lost connection, for too many of them, and for a server that is starting or stopping.
        _ if ["08", "53", "57"].contains(&&code.code()[..2]) => Failure::ServerAway(reason),
        _ => Failure::Postgres { reason, may_pass: is_connected && *code != SqlState::INSUFFICIENT_PRIVILEGE },
    }
}
