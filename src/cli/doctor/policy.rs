//! The settings that hide a loaded plugin's tools from a model.

use serde_json::Value;
use sessions_wait_core::home::{Layout, Release};
use sessions_wait_core::tools;

use super::{Findings, PLUGIN_ID};

pub fn examine(layout: &Layout, release: Release, findings: &mut Findings) {
    let agents: Vec<_> = layout.configured_agents().collect();
    let only_defaults = agents.is_empty().then_some(("main", &Value::Null));
    for (id, settings) in agents.into_iter().chain(only_defaults) {
        let agent = Agent { id, settings, config: &layout.config };
        agent.check_profile(release, findings);
        agent.check_lists(findings);
        agent.check_sandbox(findings);
    }
}

struct Agent<'a> {
    id: &'a str,
    settings: &'a Value,
    config: &'a Value,
}

struct Setting<'a> {
    value: &'a Value,
    /// How to find it in `openclaw.json`.
    name: String,
}

impl<'a> Agent<'a> {
    fn global(&self, path: &str) -> Setting<'a> {
        Setting { value: at(self.config, path), name: path.into() }
    }

    fn own(&self, path: &str) -> Setting<'a> {
        Setting { value: at(self.settings, path), name: format!("{path} of agent {}", self.id) }
    }

    fn effective(&self, path: &str) -> Setting<'a> {
        Some(self.own(path)).filter(|own| !own.value.is_null()).unwrap_or_else(|| self.global(path))
    }

    fn check_profile(&self, release: Release, findings: &mut Findings) {
        let (profile, extra) = (self.effective("tools.profile"), self.effective("tools.alsoAllow"));
        let hides = match profile.value.as_str() {
            None | Some("full") => false,
            // From 2026.8 the manifest puts the tools in these two.
            Some("coding" | "messaging") => release < Release(2026, 8),
            Some(_) => true,
        };
        if hides && !extra.names_us() {
            let problem = format!("{} is {}, which hides the tools.", profile.name, profile.value);
            findings.add("hidden_by_profile", problem, extra.advice());
        }
    }

    fn check_lists(&self, findings: &mut Findings) {
        for scope in [Self::global, Self::own] {
            let (allow, deny) = (scope(self, "tools.allow"), scope(self, "tools.deny"));
            if allow.is_exclusive() && !allow.names_us() {
                findings.add("hidden_by_policy", format!("{} leaves a tool out.", allow.name), allow.advice());
            }
            deny.flag_denial("hidden_by_policy", findings);
        }
    }

    fn check_sandbox(&self, findings: &mut Findings) {
        let modes = [at(self.settings, "sandbox.mode"), at(self.config, "agents.defaults.sandbox.mode")];
        if modes.into_iter().find_map(Value::as_str).is_none_or(|mode| mode == "off") {
            return;
        }
        let [allow, extra, deny] =
            ["allow", "alsoAllow", "deny"].map(|list| self.effective(&format!("tools.sandbox.tools.{list}")));
        // With no list of its own, the sandbox has a fixed one.
        if (allow.value.is_null() || allow.is_exclusive()) && !allow.names_us() && !extra.names_us() {
            let list = if allow.is_exclusive() { allow } else { extra };
            findings.add("hidden_by_sandbox", "Sandboxed sessions are not given the tools.", list.advice());
        }
        deny.flag_denial("hidden_by_sandbox", findings);
    }
}

impl Setting<'_> {
    fn is_exclusive(&self) -> bool {
        self.value.as_array().is_some_and(|list| !list.is_empty())
    }

    fn names_us(&self) -> bool {
        tools::definitions().iter().all(|tool| self.names(tool.name))
    }

    fn names(&self, tool: &str) -> bool {
        let entries = self.value.as_array().into_iter().flatten().filter_map(Value::as_str);
        entries.map(|entry| entry.trim().to_lowercase()).any(|entry| {
            [PLUGIN_ID, "group:plugins"].contains(&&*entry)
                || glob::Pattern::new(&entry).is_ok_and(|pattern| pattern.matches(tool))
        })
    }

    fn advice(&self) -> String {
        format!("In openclaw.json, add \"{PLUGIN_ID}\" to the list {}", self.name)
    }

    fn flag_denial(&self, code: &'static str, findings: &mut Findings) {
        if let Some(tool) = tools::definitions().iter().map(|tool| tool.name).find(|tool| self.names(tool)) {
            let fix = format!("In openclaw.json, remove the entry that matches {tool} from {}", self.name);
            findings.add(code, format!("{} denies {tool}.", self.name), fix);
        }
    }
}

fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(value, |value, name| &value[name])
}
