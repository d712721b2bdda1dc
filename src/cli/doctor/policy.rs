//! The settings that hide a loaded plugin's tools from a model.

use std::fmt;

use serde_json::Value;
use sessions_wait_core::home::{Layout, Release};
use sessions_wait_core::tools;

use super::{Findings, PLUGIN_ID};

pub fn examine(layout: &Layout, release: Release, findings: &mut Findings) {
    let global = ConfigValue { value: &layout.config["tools"], path: "tools".into(), agent: None };
    let agents: Vec<_> = layout.configured_agents().collect();
    let only_defaults = agents.is_empty().then_some(("main", &Value::Null));
    for (id, settings) in agents.into_iter().chain(only_defaults) {
        let own = ConfigValue { value: &settings["tools"], path: "tools".into(), agent: Some(id) };
        let policy = Policy { own, global: global.clone() };
        let runner = if release < Release(2026, 8) {
            Runner::BeforeProfiles
        } else if may_run_claude_cli(&layout.config, settings) {
            Runner::ClaudeCli
        } else {
            Runner::Usual
        };
        policy.check(runner, findings);
        policy.by_provider().for_each(|policy| policy.check(runner, findings));
        let modes = [settings, &layout.config["agents"]["defaults"]].map(|scope| &scope["sandbox"]["mode"]);
        if modes.into_iter().find_map(Value::as_str).is_some_and(|mode| mode != "off") {
            policy.get("sandbox").get("tools").check_sandbox(findings);
        }
    }
    check_subagents(&global.get("subagents").get("tools"), findings);
}

/// What offers an agent its tools. The manifest puts ours in the `coding` and `messaging` profiles.
#[derive(Clone, Copy)]
enum Runner {
    Usual,
    /// Releases before 2026.8 do not read those profiles.
    BeforeProfiles,
    /// Nor does the bridge that serves tools to Claude Code.
    ClaudeCli,
}

/// Whether a model that this agent may use is named `claude-cli/…`, or has that as its `agentRuntime`.
fn may_run_claude_cli(config: &Value, agent: &Value) -> bool {
    fn names_it(value: &Value) -> bool {
        let is_it = |name: &str| name.trim().split('/').next() == Some("claude-cli");
        match value {
            Value::String(name) => is_it(name),
            Value::Array(items) => items.iter().any(names_it),
            Value::Object(fields) => fields.iter().any(|(name, value)| is_it(name) || names_it(value)),
            _ => false,
        }
    }
    let defaults = &config["agents"]["defaults"];
    let chosen = |path| agent.pointer(path).or_else(|| defaults.pointer(path));
    let choices = ["/model", "/subagents/model"].into_iter().filter_map(chosen);
    choices.chain([&agent["models"], &defaults["models"], &config["models"]["providers"]]).any(names_it)
}

/// Sub-agents that may not spawn have nothing to wait for.
fn check_subagents(policy: &ConfigValue, findings: &mut Findings) {
    let names_spawn = |list: &str| policy.get(list).matches("sessions_spawn", &["group:sessions", "group:openclaw"]);
    if !names_spawn("deny") && (!policy.get("allow").has_entries() || names_spawn("allow")) {
        policy.check_lists(findings);
    }
}

/// The same settings for one agent and for all.
struct Policy<'a> {
    own: ConfigValue<'a>,
    global: ConfigValue<'a>,
}

impl<'a> Policy<'a> {
    fn get(&self, field: &str) -> Self {
        Self { own: self.own.get(field), global: self.global.get(field) }
    }

    fn effective(&self, field: &str) -> ConfigValue<'a> {
        let Self { own, global } = self.get(field);
        if own.value.is_null() { global } else { own }
    }

    fn by_provider(&self) -> impl Iterator<Item = Self> {
        let all = self.get("byProvider");
        let names = [all.own.value, all.global.value].into_iter().filter_map(Value::as_object).flatten();
        names.map(move |(provider, _)| all.get(provider))
    }

    fn check(&self, runner: Runner, findings: &mut Findings) {
        let (profile, also_allow) = (self.effective("profile"), self.effective("alsoAllow"));
        let hidden = match (profile.value.as_str(), runner) {
            (None | Some("full"), _) | (Some("coding" | "messaging"), Runner::Usual) => None,
            (Some("coding" | "messaging"), Runner::ClaudeCli) => Some("the tools from claude-cli"),
            _ => Some("the tools"),
        };
        if let Some(hidden) = hidden.filter(|_| !also_allow.names_both_tools()) {
            let problem = format!("{profile} is {}, which hides {hidden}.", profile.value);
            findings.add("hidden_by_profile", problem, also_allow.advice());
        }
        self.global.check_lists(findings);
        self.own.check_lists(findings);
    }

    fn check_sandbox(&self, findings: &mut Findings) {
        let [allow, also_allow, deny] = ["allow", "alsoAllow", "deny"].map(|list| self.effective(list));
        // With no list of its own, the sandbox has a fixed one.
        if (allow.value.is_null() || allow.has_entries()) && !allow.names_both_tools() && !also_allow.names_both_tools()
        {
            let list = if allow.has_entries() { allow } else { also_allow };
            findings.add("hidden_by_sandbox", "Sandboxed sessions are not given the tools.", list.advice());
        }
        deny.flag_denial("hidden_by_sandbox", findings);
    }
}

#[derive(Clone)]
struct ConfigValue<'a> {
    value: &'a Value,
    path: String,
    agent: Option<&'a str>,
}

/// How to find it in `openclaw.json`.
impl fmt::Display for ConfigValue<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.path)?;
        self.agent.map_or(Ok(()), |agent| write!(out, " of agent {agent}"))
    }
}

impl ConfigValue<'_> {
    fn get(&self, field: &str) -> Self {
        Self { value: &self.value[field], path: format!("{}.{field}", self.path), agent: self.agent }
    }

    fn has_entries(&self) -> bool {
        self.value.as_array().is_some_and(|list| !list.is_empty())
    }

    fn names_both_tools(&self) -> bool {
        tools::definitions().iter().all(|tool| self.names(tool.name))
    }

    fn names(&self, our_tool: &str) -> bool {
        self.matches(our_tool, &[PLUGIN_ID, "group:plugins"])
    }

    fn matches(&self, tool: &str, its_groups: &[&str]) -> bool {
        let entries = self.value.as_array().into_iter().flatten().filter_map(Value::as_str);
        entries.map(|entry| entry.trim().to_lowercase()).any(|entry| {
            its_groups.contains(&&*entry) || glob::Pattern::new(&entry).is_ok_and(|pattern| pattern.matches(tool))
        })
    }

    fn advice(&self) -> String {
        format!("In openclaw.json, add \"{PLUGIN_ID}\" to the list {self}")
    }

    fn check_lists(&self, findings: &mut Findings) {
        let allow = self.get("allow");
        if allow.has_entries() && !allow.names_both_tools() {
            findings.add("hidden_by_policy", format!("{allow} leaves a tool out."), allow.advice());
        }
        self.get("deny").flag_denial("hidden_by_policy", findings);
    }

    fn flag_denial(&self, code: &'static str, findings: &mut Findings) {
        if let Some(tool) = tools::definitions().iter().map(|tool| tool.name).find(|tool| self.names(tool)) {
            let fix = format!("In openclaw.json, remove the entry that matches {tool} from {self}");
            findings.add(code, format!("{self} denies {tool}."), fix);
        }
    }
}
