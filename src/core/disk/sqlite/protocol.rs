//! What the addon and its reader say to each other. The reader keeps nothing but connections, so a new one
//! can take over at any time.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::time::Time;

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    /// Runs all the queries in one short transaction. With none, it only fetches the version.
    Read {
        path: OsString,
        batches: Vec<Batch<'a>>,
        digests_only: bool,
    },
    Close {
        path: OsString,
    },
}

/// One statement, run once for each list of parameters.
#[derive(Serialize, Deserialize)]
pub struct Batch<'a> {
    pub sql: Cow<'a, str>,
    pub params: Vec<Cow<'a, [Cell]>>,
}

/// `None` if the database does not exist, or was closed.
pub type Reply = Result<Option<Snapshot>, Failure>;

#[derive(Serialize, Deserialize)]
pub enum Failure {
    TooLarge,
    Other(String),
}

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub version: Version,
    /// One for each query, in the order of the batches.
    pub results: Vec<Rows>,
}

/// Equal versions mean equal contents.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub connection: u64,
    pub schema: i64,
    pub data: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Rows {
    pub digest: u64,
    pub rows: Vec<Vec<Cell>>,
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
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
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
