//! What runs the caller's model, and what that allows a call: how long it may take, and how much it may say.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::room::Room;
use super::time_limit::TimeLimit;
use crate::home::Release;

/// The host's watchdog for stuck sessions looks every 30 s, and aborts the whole run.
const WATCHDOG_MARGIN: Duration = Duration::from_secs(30);
/// Codex drops a call at 600 s whatever it asks for.
const CODEX_AT_MOST: Duration = Duration::from_secs(570);
/// Safely under Codex's limit for a call that passes no `timeoutSeconds`.
const CODEX_BY_DEFAULT: Duration = Duration::from_secs(80);
/// The same on 2026.5, where no argument raises it.
const CODEX_ON_2026_5: Duration = Duration::from_secs(25);

/// What the plugin knows of its gateway and of the calling turn.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Harness {
    version: String,
    agent_id: String,
    active_model: Value,
    config: Value,
    /// The model's window. Only OpenClaw's own runner reports it.
    context_tokens: Option<f64>,
}

impl Harness {
    fn release(&self) -> Release {
        Release::parse(&self.version)
    }

    /// Whether the model has to send `timeoutSeconds` for its call to last.
    pub fn reads_timeout(&self) -> bool {
        self.may_be_codex() && self.release() >= Release(2026, 6)
    }

    /// Before 2026.9 a plugin cannot begin a turn in a session whose heartbeats are off.
    pub fn can_wake_sessions(&self) -> bool {
        self.release() >= Release(2026, 9)
    }

    /// Before 2026.9 a yield is the end of a sub-agent that was spawned with `expectsCompletionMessage: false`.
    pub fn resumes_quiet_children(&self) -> bool {
        self.release() >= Release(2026, 9)
    }

    pub fn time_limit(&self) -> TimeLimit {
        let watchdog = self.watchdog();
        let (longest, longest_on_request) = if self.context_tokens.is_some() || !self.may_be_codex() {
            (watchdog, watchdog)
        } else if self.reads_timeout() {
            (CODEX_BY_DEFAULT, CODEX_AT_MOST)
        } else {
            (CODEX_ON_2026_5, CODEX_ON_2026_5)
        };
        TimeLimit { longest: longest.min(watchdog), longest_on_request: longest_on_request.min(watchdog) }
    }

    /// The host's cap on a tool's text grows with the model's window, in steps that later releases added.
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the casts saturate")]
    pub fn room(&self) -> Room {
        let release = self.release();
        let configured =
            self.agent_scopes().into_iter().find_map(|scope| scope["contextLimits"]["toolResultMaxChars"].as_f64());
        let configured = configured.map(|cap| cap as usize);
        let Some(window) = self.context_tokens.map(|tokens| tokens as usize) else {
            return Room::in_any_harness(configured.unwrap_or(usize::MAX));
        };
        let step = match window {
            200_000.. if release >= Release(2026, 7) => 64_000,
            100_000.. if release >= Release(2026, 6) => 32_000,
            _ => Room::LEAST_CAP,
        };
        let cap = configured.filter(|cap| release < Release(2026, 8) || *cap < step).unwrap_or(step);
        Room::in_openclaw(cap.min(window / 2), release >= Release(2026, 8))
    }

    /// The longest call that the host's watchdog for stuck sessions leaves alone.
    fn watchdog(&self) -> Duration {
        if self.release() >= Release(2026, 8) {
            return Duration::from_mins(14);
        }
        // Up to 2026.7 the limit is configurable, and defaults to three times the warning's, or 5 minutes at least.
        let configured = |name: &str| self.config["diagnostics"][name].as_u64().map(Duration::from_millis);
        let derived =
            configured("stuckSessionWarnMs").map(|warning| warning.saturating_mul(3).max(Duration::from_mins(5)));
        let abort = configured("stuckSessionAbortMs").or(derived).unwrap_or(Duration::from_mins(6));
        abort.saturating_sub(WATCHDOG_MARGIN).max(abort / 2).min(crate::limits::TIMEOUT)
    }

    /// The settings of the caller's agent, and then the defaults.
    fn agent_scopes(&self) -> [&Value; 2] {
        let agents = &self.config["agents"];
        let listed = agents["list"].as_array().and_then(|list| list.iter().find(|agent| agent["id"] == *self.agent_id));
        [listed.unwrap_or(&agents["entries"][&self.agent_id]), &agents["defaults"]]
    }

    /// OpenClaw keeps a message to a turn on `claude-cli` until that turn has ended.
    pub fn can_be_steered(&self) -> bool {
        let is_claude_cli =
            |(provider, model)| self.pinned_runtime(provider, model).unwrap_or(provider) == "claude-cli";
        self.context_tokens.is_some() || !self.model().is_some_and(is_claude_cli)
    }

    /// The provider, and the model's own id.
    fn model(&self) -> Option<(&str, &str)> {
        let active = self.active_model["provider"]
            .as_str()
            .map(|provider| (provider, self.active_model["modelId"].as_str().unwrap_or_default()));
        active.or_else(|| {
            self.agent_scopes()
                .into_iter()
                .find_map(|scope| scope["model"].as_str().or(scope["model"]["primary"].as_str()))?
                .split_once('/')
        })
    }

    /// The harness that the config names for a model.
    fn pinned_runtime(&self, provider: &str, model: &str) -> Option<&str> {
        let scopes = self.agent_scopes();
        let of_provider = &self.config["models"]["providers"][provider];
        let of_model =
            of_provider["models"].as_array().and_then(|models| models.iter().find(|entry| entry["id"] == model));
        let per_model = scopes
            .into_iter()
            .flat_map(|scope| [model, "*"].map(|model| &scope["models"][format!("{provider}/{model}")]));
        let pinned =
            per_model.chain(of_model).chain([of_provider]).find_map(|settings| settings["agentRuntime"]["id"].as_str());
        pinned.filter(|runtime| *runtime != "auto")
    }

    /// The tool's context does not name the harness. OpenAI's models run under Codex unless told otherwise.
    fn may_be_codex(&self) -> bool {
        let Some((provider, model)) = self.model() else { return true };
        if let Some(runtime) = self.pinned_runtime(provider, model) {
            return runtime.contains("codex");
        }
        let is_codex = |runtime: &Value| runtime.as_str().is_some_and(|id| id.contains("codex"));
        ["openai", "openai-codex", "codex"].contains(&provider)
            || self
                .agent_scopes()
                .iter()
                .any(|scope| is_codex(&scope["agentRuntime"]["id"]) || is_codex(&scope["embeddedHarness"]["runtime"]))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::time::Seconds;

    #[test]
    fn a_call_ends_before_its_host_gives_up() {
        let pinned = |id| json!({ "models": { "providers": { "openai": { "agentRuntime": { "id": id } } } } });
        for (version, provider, config, requested, longest) in [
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
            let time_limit = serde_json::from_value::<Harness>(gateway.clone()).unwrap().time_limit();
            let requested = requested.map(|seconds| Seconds(Duration::from_secs(seconds)));
            assert_eq!(time_limit.longest_call(requested).as_secs(), longest, "{gateway}");
        }
    }
}
