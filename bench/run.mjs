// npm run bench [-- NAME... --quick --chart]
// Each figure is measured beside its peer in the same run, so compare ratios and not times.
import { cpus } from "node:os";
import { parseArgs } from "node:util";

const BENCHMARKS = {
  wake: () => import("./wake.mjs"),
  cold: () => import("./cold.mjs"),
  start: () => import("./start.mjs"),
  many: () => import("./many.mjs"),
  postgres: () => import("./postgres.mjs"),
  gateway: () => import("./gateway.mjs"),
};

const { values, positionals } = parseArgs({ allowPositionals: true, options: { quick: { type: "boolean" }, chart: { type: "boolean" } } });
const unknown = positionals.find((name) => !(name in BENCHMARKS));
if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(", ")}`);

console.log(`${cpus().length} x ${cpus()[0].model}, ${process.platform}, Node ${process.version}\n`);
console.log("| work | Sessions Wait | beside | comparison |\n|---|---|---|---|");
for (const name of positionals.length > 0 ? positionals : Object.keys(BENCHMARKS)) {
  const { default: measure } = await BENCHMARKS[name]();
  for await (const row of measure(values)) console.log(`| ${row.join(" | ")} |`);
}
