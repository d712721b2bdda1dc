//! Finds the connection to PostgreSQL as the gateway does. No message here quotes it, as it may hold a password.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::Layout;
use crate::disk::Disk;
use crate::disk::database::Server;
use crate::{Error, Result};

const OVERRIDE: &str = "SESSIONS_WAIT_DATABASE_URL";
/// What the gateway's client reads besides the URL.
const CLIENT_VARIABLES: [&str; 10] = [
    "PGHOST",
    "PGPORT",
    "PGUSER",
    "PGPASSWORD",
    "PGDATABASE",
    "PGOPTIONS",
    "PGSSLMODE",
    "NODE_EXTRA_CA_CERTS",
    "USER",
    "USERNAME",
];

/// `store` is the file that stands for the store, for errors.
pub fn server(disk: &mut Disk, layout: &Layout, store: &Path) -> Result<Server> {
    let dotenv = text_of(disk, &layout.home.state_dir.join(".env")).ok().flatten().unwrap_or_default();
    let sources = Sources { layout, dotenv };
    let url = sources.url(disk).map_err(|reason| {
        let (config, is_unreadable) = (layout.home.config_file.display(), layout.config_error.is_some());
        let reason = if is_unreadable {
            format!("its connection is in {config}, which cannot be read. Run `openclaw config validate`")
        } else {
            format!("{reason}. Set {OVERRIDE} to the URL of the gateway's database")
        };
        Error::Postgres { path: store.into(), reason, may_pass: is_unreadable }
    })?;
    let variables = CLIENT_VARIABLES.iter().filter_map(|name| Some(((*name).into(), sources.variable(name)?.into())));
    Ok(Server { url: url.trim().into(), variables: variables.collect() })
}

/// Everywhere that the connection and its variables may be written.
struct Sources<'a> {
    layout: &'a Layout<'a>,
    /// The state folder's `.env`.
    dotenv: Arc<str>,
}

impl Sources<'_> {
    fn url(&self, disk: &mut Disk) -> Result<String, String> {
        let Layout { home, config, .. } = self.layout;
        let configured = &config["database"]["postgres"]["connection"];
        if let Some(url) = self.variable(OVERRIDE) {
            return Ok(url.into());
        }
        if let Some(text) = home.gateway_connection.as_deref().or(configured.as_str()).map(str::trim) {
            return match text.strip_prefix('$').filter(|name| !name.starts_with('{')) {
                Some(name) => self.required(name),
                None => self.substitute(text),
            };
        }
        let id = configured["id"].as_str().unwrap_or_default();
        match configured["source"].as_str() {
            Some("env") => self.required(id),
            Some("file") => self.in_file(disk, configured["provider"].as_str(), id),
            Some(source) => Err(format!(
                "database.postgres.connection is a reference of the kind {source}, which only the gateway resolves"
            )),
            None => Err(format!("{} has no database.postgres.connection", home.config_file.display())),
        }
    }

    /// As the gateway sees it: from the environment, else from `.env`, else from the config.
    fn variable(&self, name: &str) -> Option<&str> {
        let in_config = &self.layout.config["env"];
        let places = [
            self.layout.home.environment.get(name),
            in_dotenv(&self.dotenv, name),
            in_config["vars"][name].as_str(),
            in_config[name].as_str(),
        ];
        places.into_iter().flatten().find(|value| !value.trim().is_empty())
    }

    fn required(&self, name: &str) -> Result<String, String> {
        let missing = || format!("database.postgres.connection needs the variable {name}, which is not set here");
        self.variable(name).map(String::from).ok_or_else(missing)
    }

    /// A password may hold `${` by chance, so only a name in capitals counts, as it does for the gateway.
    fn substitute(&self, text: &str) -> Result<String, String> {
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|letter| matches!(letter, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
        };
        let mut pieces = text.split("${");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.try_fold(first, |done, piece| match piece.split_once('}').filter(|(name, _)| is_name(name)) {
            Some((name, rest)) => Ok(done + &self.required(name)? + rest),
            None => Ok(done + "${" + piece),
        })
    }

    fn in_file(&self, disk: &mut Disk, provider: Option<&str>, pointer: &str) -> Result<String, String> {
        let secrets = &self.layout.config["secrets"];
        let name = provider.or(secrets["defaults"]["file"].as_str()).unwrap_or("default");
        let provider = &secrets["providers"][name];
        let path = provider["path"].as_str().ok_or_else(|| format!("secrets.providers.{name} names no file"))?;
        let path = self.layout.path(path);
        let lacks = |what: &str| format!("database.postgres.connection is kept in {}, which {what}", path.display());
        let text = text_of(disk, &path).map_err(|_| lacks("cannot be read"))?.ok_or_else(|| lacks("is missing"))?;
        if provider["mode"] == "singleValue" {
            return Ok(text.to_string());
        }
        let all: Value = serde_json::from_str(&text).map_err(|_| lacks("is not JSON"))?;
        all.pointer(pointer)
            .and_then(Value::as_str)
            .map(String::from)
            .ok_or_else(|| lacks(&format!("has no text at {pointer}")))
    }
}

fn text_of(disk: &mut Disk, path: &Path) -> Result<Option<Arc<str>>> {
    let parse = |bytes: Vec<u8>| Ok(Arc::<str>::from(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')));
    Ok(disk.parsed(path, parse)?.map(|text| Arc::clone(&text)))
}

/// Node's dotenv, for values of one line. Rust's would fill in each `$` of a password from the process's environment.
fn in_dotenv<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().rev().find_map(|line| {
        let (found, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let value = (found.trim() == name).then_some(value.trim())?;
        let quoted =
            ['"', '\'', '`'].into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.split_once(quote)?.0));
        quoted.or_else(|| value.split('#').next().map(str::trim))
    })
}
