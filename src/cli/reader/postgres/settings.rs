//! Reads a connection URL as the gateway's client does, which is node-postgres. That differs from libpq, and so from
//! the Rust client's own parser: it ignores parameters that it does not know, and has its own TLS modes.
//!
//! No message here quotes the URL, since a mistake in it can put the password anywhere.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use sessions_wait_core::disk::database::Server;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

/// By the names of a URL's parameters, and of the variables that give defaults.
pub struct Settings(HashMap<String, String>);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tls {
    Off,
    Unverified,
    /// The certificate must come from a trusted authority, but may be for any host.
    VerifyIssuer,
    VerifyHost,
}

impl Settings {
    pub fn parse(server: &Server) -> Result<Self, String> {
        let (_, rest) =
            server.url.split_once("://").ok_or("the connection is not a URL such as postgres://user@host/database")?;
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        if rest.split('=').next().is_some_and(|before_values| before_values.contains('@')) {
            return Err("the connection's URL has a /, ? or # in its password: write %2F, %3F or %23".into());
        }
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (host, port) = address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, ""));
        let (host, database) = (host.trim_matches(['[', ']']), path.trim_start_matches('/'));

        let query = query.replace('+', " ");
        let parts = [("user", user), ("password", password), ("host", host), ("port", port), ("database", database)];
        let given = parts.into_iter().chain(query.split('&').filter_map(|pair| pair.split_once('=')));
        let given =
            given.map(|(name, value)| (name.to_owned(), percent_decode_str(value).decode_utf8_lossy().into_owned()));
        Ok(Self(server.variables.iter().cloned().chain(given).filter(|(_, value)| !value.is_empty()).collect()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A part of the URL, or else its variable.
    fn part(&self, name: &str) -> Option<&str> {
        self.get(name).or_else(|| self.get(&format!("PG{}", name.to_uppercase())))
    }

    fn user(&self) -> &str {
        self.part("user").or_else(|| self.get("USER")).or_else(|| self.get("USERNAME")).unwrap_or("postgres")
    }

    fn host(&self) -> &str {
        self.part("host").unwrap_or("localhost")
    }

    fn port(&self) -> &str {
        self.part("port").unwrap_or("5432")
    }

    fn database(&self) -> &str {
        self.part("database").unwrap_or_else(|| self.user())
    }

    pub fn name(&self) -> String {
        format!("{}@{}:{}/{}", self.user(), self.host(), self.port(), self.database())
    }

    pub fn tls(&self) -> Tls {
        let as_in_libpq = self.get("uselibpqcompat") == Some("true");
        let has_files = ["sslrootcert", "sslcert", "sslkey"].iter().any(|name| self.get(name).is_some());
        match self.get("sslmode") {
            Some("disable") => Tls::Off,
            Some("no-verify") if !as_in_libpq => Tls::Unverified,
            Some("require" | "verify-ca") if as_in_libpq && self.get("sslrootcert").is_some() => Tls::VerifyIssuer,
            Some("prefer" | "require") if as_in_libpq => Tls::Unverified,
            Some(_) => Tls::VerifyHost,
            None if has_files => Tls::VerifyHost,
            None => match self.get("ssl").or_else(|| self.get("PGSSLMODE")) {
                None | Some("0" | "disable" | "allow") => Tls::Off,
                Some("no-verify") => Tls::Unverified,
                Some(_) => Tls::VerifyHost,
            },
        }
    }

    pub fn config(&self) -> Result<Config, String> {
        let mut config = Config::new();
        config.user(self.user()).host(self.host()).dbname(self.database()).application_name("sessions-wait");
        config.port(self.port().parse().map_err(|_| "the port in the connection's URL is not a number")?);
        config.ssl_mode(if self.tls() == Tls::Off { SslMode::Disable } else { SslMode::Require });
        self.part("password").map(|password| config.password(password));
        self.part("options").map(|options| config.options(options));
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str, variables: &[(&str, &str)]) -> Result<Settings, String> {
        let variables = variables.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
        Settings::parse(&Server { url: url.into(), variables })
    }

    #[test]
    fn takes_a_url_apart() {
        let defaults = [("PGPASSWORD", "default"), ("USER", "me")];
        for (url, name, password) in [
            ("postgres://claw:a%2Fb@db:6432/state", "claw@db:6432/state", "a/b"),
            ("postgresql://claw:p@s:s+@db/state?unknown=1", "claw@db:5432/state", "p@s:s+"),
            ("postgres://[::1]", "me@::1:5432/me", "default"),
            ("postgres://claw@[::1]:1/", "claw@::1:1/claw", "default"),
            ("postgres:///state?host=/run/postgresql&user=a@b&password=c", "a@b@/run/postgresql:5432/state", "c"),
        ] {
            let settings = parse(url, &defaults).unwrap();
            assert_eq!((&*settings.name(), settings.part("password")), (name, Some(password)));
        }
    }

    #[test]
    fn refuses_a_url_whose_password_would_pass_for_a_host() {
        for url in ["postgres://claw:12/34@db/state", "postgres://claw:a@b?c@db", "host=db password=secret"] {
            assert!(parse(url, &[]).is_err(), "{url}");
        }
    }

    #[test]
    fn chooses_tls_as_node_postgres_does() {
        for (query, tls) in [
            ("", Tls::Off),
            ("sslmode=disable&sslrootcert=a", Tls::Off),
            ("sslmode=prefer", Tls::VerifyHost),
            ("sslmode=require", Tls::VerifyHost),
            ("sslrootcert=a", Tls::VerifyHost),
            ("ssl=true", Tls::VerifyHost),
            ("sslmode=no-verify", Tls::Unverified),
            ("uselibpqcompat=true&sslmode=require", Tls::Unverified),
            ("uselibpqcompat=true&sslmode=require&sslrootcert=a", Tls::VerifyIssuer),
        ] {
            assert_eq!(parse(&format!("postgres://db?{query}"), &[]).unwrap().tls(), tls, "{query}");
        }
    }
}
