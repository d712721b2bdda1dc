//! What a caller typed to name a session. `rank` says which sessions that can mean.

mod rank;

use percent_encoding::percent_decode_str;

pub use self::rank::{ID_CHARS, Match, Rank, Strictness};
use crate::key::{RunId, SessionKey, TURN_MARK};
use crate::stores::Search;
use crate::time::Time;
use crate::{Error, Result, limits};

#[derive(Debug, Clone)]
pub struct Target {
    /// Without the spaces, quotes and dots around it.
    pub text: String,
    /// In lower case: the agent that the key names, or that the caller did.
    pub agent: Option<String>,
    /// `text` in lower case.
    lowercase: String,
    /// It ended in `...`, so it is known to be only the start of a name.
    is_cut: bool,
    /// It was the id of a run that has only the time of a message to name it: see `RunId::of_turn`.
    turn: Option<Time>,
}

impl Target {
    /// `argument` is the caller's name for the target, for errors.
    pub fn parse(typed: &str, agent_id: Option<&str>, argument: &str) -> Result<Self> {
        let (text, is_cut) = undecorated(typed);
        if text.is_empty() {
            return Err(Error::InvalidArgument(format!(
                "{argument} is empty. Pass a session key, a run id or a label."
            )));
        }
        if text.chars().nth(limits::TARGET_CHARS).is_some() {
            return Err(Error::ArgumentLimit(format!("{argument} is over the limit of 1,024 characters.")));
        }
        // Only an encoded key is decoded: anywhere else a percent sign is text.
        let is_encoded = text.to_lowercase().starts_with("agent%3a");
        let text = if is_encoded { percent_decode_str(text).decode_utf8_lossy().into_owned() } else { text.into() };
        let marked = text.rsplit_once(TURN_MARK).and_then(|(key, time)| Some((key, Time(time.parse().ok()?))));
        let turn = marked.map(|(_, at)| at);
        let text = marked.map_or(&*text, |(key, _)| key).to_owned();
        let lowercase = text.to_lowercase();
        let named = SessionKey::from(&*lowercase).agent().map(String::from);
        let agent = match (named, agent_id.map(parse_agent).transpose()?.flatten()) {
            (Some(named), Some(given)) if named != given => {
                return Err(Error::InvalidArgument(format!(
                    "{argument} belongs to agent {named:?}, but agent_id is {given:?}. Leave agent_id out."
                )));
            }
            (named, given) => named.or(given),
        };
        Ok(Self { text, agent, lowercase, is_cut, turn })
    }

    /// The indexed searches for a whole key or a run id. A match from one of these is the best possible.
    pub fn exact_searches(&self) -> Vec<Search> {
        let exact =
            |text: &str| if self.has_agent_prefix() { Search::Key(text.into()) } else { Search::Run(text.into()) };
        let mut searches = vec![exact(&self.text), exact(&self.lowercase)];
        searches.dedup();
        searches
    }

    /// The searches for every other match, cheapest first. A key with its agent prefix takes no scan.
    pub fn wider_searches(&self) -> Vec<Search> {
        let key = SessionKey::from(&*self.lowercase);
        if !self.has_agent_prefix() {
            return vec![Search::Key(key), Search::All, Search::Prompted(self.text.as_str().into())];
        }
        // The host writes ids in lower case, but keeps the case of what follows the name of a channel.
        let is_id = ["subagent:", "acp:", "cron:"].iter().any(|kind| key.bare().starts_with(kind));
        let channel = key.match_indices(':').nth(2).filter(|_| !is_id).map_or(&*key, |(colon, _)| &key[..=colon]);
        vec![Search::Prefix(channel.into()), Search::Archived(key.clone())]
    }

    /// Whether this is an id from `cron.run`, whose run may wait long for its turn and leave no trace meanwhile.
    pub fn is_cron_request(&self) -> bool {
        self.cron_request().is_some()
    }

    /// The job, and when it was asked to run.
    fn cron_request(&self) -> Option<(String, Time)> {
        let id = RunId::from(&*self.lowercase);
        id.cron_job().filter(|_| id.starts_with("manual:")).map(|(job, at)| (job.into(), at))
    }

    /// The key that was probably meant by `agent:main:agent:main:…`.
    pub fn without_doubled_prefix(&self) -> Option<SessionKey> {
        let rest = SessionKey::from(SessionKey::from(&*self.lowercase).bare());
        rest.agent().is_some().then_some(rest)
    }

    /// It has an agent prefix, and did not end in `...`.
    pub fn is_uncut_key(&self) -> bool {
        self.has_agent_prefix() && !self.is_cut
    }

    /// It starts with `agent:<id>:`.
    pub fn has_agent_prefix(&self) -> bool {
        SessionKey::from(&*self.lowercase).agent().is_some()
    }
}

/// `None` for a blank.
pub fn parse_agent(typed: &str) -> Result<Option<String>> {
    let agent = undecorated(typed).0.to_lowercase();
    if agent.contains(':') || agent.contains("%3a") {
        return Err(Error::InvalidArgument(
            "agent_id looks like a session key. Pass it as session_key, and leave agent_id out.".into(),
        ));
    }
    if agent.chars().nth(limits::TARGET_CHARS).is_some() {
        return Err(Error::ArgumentLimit("agent_id is over the limit of 1,024 characters.".into()));
    }
    Ok(Some(agent).filter(|agent| !agent.is_empty()))
}

/// The text without what copying and quoting add to it, and whether that included an ellipsis.
fn undecorated(typed: &str) -> (&str, bool) {
    const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];
    let (mut text, mut is_cut) = (typed.trim(), false);
    loop {
        if let Some(inner) = QUOTES.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close)) {
            text = inner.trim();
        } else if let Some(start) = text.strip_suffix("...").or_else(|| text.strip_suffix('…')) {
            (text, is_cut) = (start.trim(), true);
        } else {
            return (text, is_cut);
        }
    }
}
