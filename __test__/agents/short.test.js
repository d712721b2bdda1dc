// One scenario with Codex and one with Claude, for CI.
import { builderScenarios } from "./builders.js";
import { withRealAgents } from "./support.js";

withRealAgents(builderScenarios);
