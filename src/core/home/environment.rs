//! The caller's environment variables, copied at the moment of the call.
//!
//! The threads that read the state never ask the process for them: that would race with the host's writes to its
//! environment, and Bun and worker threads keep theirs where only JavaScript sees it.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// Each variable as `NAME=value` and a NUL.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Environment(Arc<str>);

impl Environment {
    pub fn new(variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        /// A thousand waits share one copy.
        static LAST: Mutex<Option<Environment>> = Mutex::new(None);
        let mut text = String::new();
        for (name, value) in variables {
            text.extend([name.as_ref(), "=", value.as_ref(), "\0"]);
        }
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|last| *last.0 != text);
        last.get_or_insert_with(|| Self(text.into())).clone()
    }

    pub fn of_process() -> Self {
        Self::new(std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let is_wanted = |found: &str| found == name || (cfg!(windows) && found.eq_ignore_ascii_case(name));
        let mut variables = self.0.split('\0').filter_map(|variable| variable.split_once('='));
        variables.find(|(found, _)| is_wanted(found)).map(|(_, value)| value)
    }

    /// Fills in each `${NAME}` that is set.
    pub fn substitute(&self, text: &str) -> String {
        let mut pieces = text.trim().split("${");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |done, piece| {
            let filled = piece.split_once('}').and_then(|(name, rest)| Some(self.get(name)?.to_owned() + rest));
            done + &filled.unwrap_or_else(|| format!("${{{piece}"))
        })
    }
}

/// Variables hold secrets.
impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Environment")
    }
}
