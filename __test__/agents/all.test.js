// Every scenario shares one gateway, which takes minutes to start these agents.
import { builderScenarios } from "./builders.js";
import { childScenarios } from "./children.js";
import { controllerScenarios } from "./controllers.js";
import { withRealAgents } from "./support.js";

withRealAgents((scenario) => {
  for (const define of [builderScenarios, controllerScenarios, childScenarios]) define(scenario);
});
