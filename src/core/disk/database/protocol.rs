//! What the core and its reader say to each other. The reader keeps nothing but connections, so a new one
//! can take over at any time.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::time::Time;

/// The reader's argument. An upgrade replaces the executable under running processes, so raise the number with
/// each change to this file.
pub const NAME: &str = "protocol-6";
/// How a reader exits if it is given another name.
pub const REFUSED: u8 = 2;

#[derive(Serialize, Deserialize)]
pub struct Request<'a> {
    pub path: OsString,
    pub anchor: Option<Arc<Anchor>>,
    pub want: Want<'a>,
}

#[derive(Serialize, Deserialize)]
pub enum Want<'a> {
    /// If it is still this one, the reader can say so without a transaction.
    Version(Option<Version>),
    /// All from one transaction.
    Rows(Vec<Batch<'a>>),
    /// The same, without the rows themselves.
    Digests(Vec<Batch<'a>>),
    /// Of SQLite only.
    WrittenSince(LogPosition),
}

impl<'a> Want<'a> {
    pub fn rows(sql: &'a str, params: &'a [Cell]) -> Self {
        Self::Rows(vec![Batch { sql: sql.into(), params: vec![params.into()] }])
    }

    pub fn batches(&self) -> &[Batch<'a>] {
        match self {
            Self::Rows(batches) | Self::Digests(batches) => batches,
            Self::Version(_) | Self::WrittenSince(_) => &[],
        }
    }
}

/// Where a store lives in PostgreSQL.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Anchor {
    pub server: Server,
    pub schema: String,
    pub store_id: String,
}

/// How to connect. Both fields may hold a password, so there is no `Debug`.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Server {
    pub url: String,
    /// Those variables that the gateway's client takes defaults from, such as `PGPASSWORD`.
    pub variables: Vec<(String, String)>,
}

/// One statement, with parameters written `?1`, run once for each list of them.
#[derive(Serialize, Deserialize)]
pub struct Batch<'a> {
    pub sql: Cow<'a, str>,
    pub params: Vec<Cow<'a, [Cell]>>,
}

pub type Served = Result<Response, Failure>;

#[derive(Serialize, Deserialize)]
pub enum Response {
    /// The SQLite file is missing or empty, or has no log to tell what was written.
    Nothing,
    Read(Snapshot),
    Written(Written),
}

/// What a write-ahead log shows.
#[derive(Serialize, Deserialize)]
pub struct Written {
    pub position: LogPosition,
    /// The rows on the pages that were written.
    pub rows: Vec<WrittenRow>,
    /// A commit may have been written to the log, with its events, and not be readable yet.
    pub may_be_committing: bool,
}

#[derive(Serialize, Deserialize)]
pub struct WrittenRow {
    pub digest: u64,
    /// The hashes of its short texts, among which are its keys and ids.
    pub names: Vec<u64>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct LogPosition {
    pub salt: u32,
    pub frames: u32,
}

#[derive(Serialize, Deserialize)]
pub enum Failure {
    TooLarge,
    TooSlow,
    /// A table or a column is missing.
    UnknownShape(String),
    /// The PostgreSQL server cannot be reached just now.
    ServerAway(String),
    /// The server was reached, or the settings keep that from being tried.
    Postgres {
        reason: String,
        may_pass: bool,
    },
    Other(String),
}

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub version: Version,
    /// One for each query, in the order of the batches.
    pub results: Vec<Rows>,
}

/// Equal versions mean equal contents, whichever connection they came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub schema: u64,
    pub data: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Rows {
    pub digest: u64,
    pub rows: Vec<Vec<Cell>>,
}

impl Rows {
    /// Roughly what they take in memory.
    pub fn bytes(&self) -> usize {
        256 + self.rows.iter().flatten().map(|cell| 32 + cell.bytes().map_or(0, <[u8]>::len)).sum::<usize>()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cell {
    Null,
    Integer(i64),
    /// Text or a blob. As a parameter, it is text.
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Bytes(text.into())
    }
}

impl Cell {
    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub fn text(&self) -> Option<Cow<'_, str>> {
        self.bytes().filter(|bytes| !bytes.is_empty()).map(String::from_utf8_lossy)
    }

    pub fn name<T: for<'a> From<&'a str>>(&self) -> Option<T> {
        self.text().map(|text| T::from(&text))
    }

    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    pub fn time(&self) -> Option<Time> {
        self.integer().map(Time)
    }
}

pub fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = vec![0; 4];
    postcard::to_extend(message, &mut frame).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    pipe.write_all(&frame)?;
    pipe.flush()
}

pub fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    pipe.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_le_bytes(length) as usize];
    pipe.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
