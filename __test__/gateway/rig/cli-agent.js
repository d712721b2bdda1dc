// A model that is a program: it reads a prompt, and prints what the scripted model answers.
// Usage: node cli-agent.js <model URL>
import { text } from "node:stream/consumers";
import { post } from "./http.js";

const messages = [{ role: "user", content: await text(process.stdin) }];
const step = await post(`${process.argv[2]}/step`, { messages });
if (step.error) {
  process.stderr.write(step.error);
  process.exitCode = 1;
} else {
  process.stdout.write(step.text);
}
