//! How long a host lets one tool call run. A call returns `timeout` before that, so that the model can wait again.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::home::Release;
use crate::time::Seconds;

/// The watchdog looks every 30 s, and aborts the whole run.
const WATCHDOG_MARGIN: Duration = Duration::from_secs(30);
/// Codex drops a call at 600 s whatever it asks for.
const CODEX_AT_MOST: Duration = Duration::from_secs(570);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Patience {
    longest: Duration,
    /// The limit of a call whose `timeoutSeconds` tells Codex to wait longer.
    longest_if_told: Duration,
}

/// What the plugin knows of its gateway and of the calling turn.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Gateway {
    version: String,
    agent_id: String,
    active_model: Value,
    config: Value,
}

impl Patience {
    pub fn fixed(longest: Duration) -> Self {
        Self { longest, longest_if_told: longest }
    }

    pub fn longest_call(self, camel_case_timeout: Option<Seconds>) -> Duration {
        camel_case_timeout.map_or(self.longest, |told| told.0.clamp(self.longest, self.longest_if_told))
    }
}

impl Gateway {
    pub fn patience(&self) -> Patience {
        let watchdog = self.watchdog();
        let (longest, longest_if_told) = match Release::parse(&self.version) {
            _ if !self.may_be_codex() => (watchdog, watchdog),
            release if release < Release(2026, 6) => (Duration::from_secs(25), Duration::from_secs(25)),
            _ => (Duration::from_secs(80), CODEX_AT_MOST),
        };
        Patience { longest: longest.min(watchdog), longest_if_told: longest_if_told.min(watchdog) }
    }

    fn watchdog(&self) -> Duration {
        if Release::parse(&self.version) >= Release(2026, 8) {
            return Duration::from_mins(14);
        }
        // Up to 2026.7 the limit is configurable, and defaults to three times the warning's, or 5 minutes at least.
        let configured = |name: &str| self.config["diagnostics"][name].as_u64().map(Duration::from_millis);
        let derived =
            configured("stuckSessionWarnMs").map(|warning| warning.saturating_mul(3).max(Duration::from_mins(5)));
        let abort = configured("stuckSessionAbortMs").or(derived).unwrap_or(Duration::from_mins(6));
        abort.saturating_sub(WATCHDOG_MARGIN).max(abort / 2).min(crate::limits::TIMEOUT)
    }

    /// The tool's context does not name the harness. OpenAI's models run under Codex unless told otherwise.
    fn may_be_codex(&self) -> bool {
        let agents = &self.config["agents"];
        let listed = agents["list"].as_array().and_then(|list| list.iter().find(|agent| agent["id"] == *self.agent_id));
        let scopes = [listed.unwrap_or(&agents["entries"][&self.agent_id]), &agents["defaults"]];
        let active = self.active_model["provider"]
            .as_str()
            .map(|provider| (provider, self.active_model["modelId"].as_str().unwrap_or_default()));
        let configured = || {
            scopes
                .iter()
                .find_map(|scope| scope["model"].as_str().or(scope["model"]["primary"].as_str()))?
                .split_once('/')
        };
        let Some((provider, model)) = active.or_else(configured) else { return true };

        let of_provider = &self.config["models"]["providers"][provider];
        let of_model =
            of_provider["models"].as_array().and_then(|models| models.iter().find(|entry| entry["id"] == model));
        let per_model =
            scopes.iter().flat_map(|scope| [model, "*"].map(|model| &scope["models"][format!("{provider}/{model}")]));
        let pinned =
            per_model.chain(of_model).chain([of_provider]).find_map(|settings| settings["agentRuntime"]["id"].as_str());
        let is_codex = |runtime: &Value| runtime.as_str().is_some_and(|id| id.contains("codex"));
        match pinned {
            Some(runtime) if runtime != "auto" => runtime.contains("codex"),
            _ => {
                ["openai", "openai-codex", "codex"].contains(&provider)
                    || scopes.iter().any(|scope| {
                        is_codex(&scope["agentRuntime"]["id"]) || is_codex(&scope["embeddedHarness"]["runtime"])
                    })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_ends_before_its_host_gives_up() {
        let pinned = |id| json!({ "models": { "providers": { "openai": { "agentRuntime": { "id": id } } } } });
        for (version, provider, config, told, longest) in [
            ("2026.5.18", Some("anthropic"), json!({}), None, 330),
            ("2026.7.35", Some("anthropic"), json!({}), Some(900), 330),
            ("2026.7.35", Some("anthropic"), json!({ "diagnostics": { "stuckSessionAbortMs": 100_000 } }), None, 70),
            ("2026.9.6", Some("anthropic"), json!({}), Some(900), 840),
            ("2027.1.2", Some("anthropic"), json!({}), None, 840),
            ("", Some("anthropic"), json!({}), None, 330),
            ("2026.5.18", Some("openai"), json!({}), Some(900), 25),
            ("2026.7.35", Some("openai"), json!({}), Some(900), 330),
            ("2026.9.6", Some("openai"), json!({}), None, 80),
            ("2026.9.6", Some("openai"), json!({}), Some(200), 200),
            ("2026.9.6", Some("openai"), json!({}), Some(900), 570),
            ("2026.9.6", Some("openai"), pinned("openclaw"), None, 840),
            ("2026.9.6", Some("openai"), pinned("auto"), None, 80),
            ("2026.9.6", None, json!({}), None, 80),
            ("2026.9.6", None, json!({ "agents": { "defaults": { "model": "anthropic/x" } } }), None, 840),
        ] {
            let gateway = json!({ "version": version, "activeModel": { "provider": provider }, "config": config });
            let patience = serde_json::from_value::<Gateway>(gateway.clone()).unwrap().patience();
            let told = told.map(|seconds| Seconds(Duration::from_secs(seconds)));
            assert_eq!(patience.longest_call(told).as_secs(), longest, "{gateway}");
        }
    }
}
