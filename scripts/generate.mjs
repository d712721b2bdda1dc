// Writes the manifest, the tool list and the TypeScript types from the schemas in the Rust source, and
// the platform packages' manifests.
// With --check it writes nothing, and fails if a file is out of date.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";
import { native } from "../js/native.js";
import { PACKAGE, PLATFORMS, platformManifest } from "./packages.mjs";

const NOTICE = "// Written by `npm run generate` from the Rust source. Do not edit.\n";
const inRoot = (/** @type {string} */ name) => new URL(`../${name}`, import.meta.url);
const pretty = (/** @type {unknown} */ value) => JSON.stringify(value, null, 2);

const schemas = JSON.parse(execFileSync(native().executable, ["schemas"], { encoding: "utf8" }));
const { description, version } = PACKAGE;
const identity = { id: "sessions-wait", name: "Sessions Wait", description };
/** @type {string[]} */
const names = schemas.tools.map((/** @type {{ name: string }} */ tool) => tool.name);

const manifest = {
  ...identity,
  version,
  configSchema: schemas.config,
  activation: { onStartup: true, onCommands: [identity.id] },
  skills: ["./skills"],
  cliCommands: [{ name: identity.id, description, hasSubcommands: true }],
  // `openclaw plugins validate` wants these two last.
  contracts: { tools: names },
  // Without profiles, `coding` and `messaging` hide a plugin's tools.
  toolMetadata: Object.fromEntries(names.map((name) => [name, { profiles: ["coding", "messaging"], replaySafe: true }])),
};

const constants = { identity, activation: manifest.activation, configSchema: schemas.config, tools: schemas.tools };
const exported = Object.entries(constants).map(([name, value]) => `export const ${name} = ${pretty(value)};\n`);
const definitions = { ...schemas.options, ...schemas.replies, ErrorCode: { enum: schemas.errorCodes } };
const anyOf = Object.keys(definitions).map((name) => ({ $ref: `#/definitions/${name}` }));
const shapes = JSON.parse(JSON.stringify({ anyOf, definitions }), withoutNulls);

/**
 * Rust's schemas let each optional field be null, but it is left out instead unless it is marked `x-nullable`.
 * @param {string} _
 * @param {any} schema
 */
function withoutNulls(_, schema) {
  for (const [name, field] of Object.entries(schema?.properties ?? {})) {
    if (schema.required?.includes(name) || field["x-nullable"]) continue;
    if (Array.isArray(field.type)) field.type = field.type[0];
    if (field.anyOf) schema.properties[name] = field.anyOf[0];
  }
  return schema;
}

const files = {
  "openclaw.plugin.json": `${pretty(manifest)}\n`,
  "js/generated.js": [NOTICE, ...exported].join("\n"),
  "js/shapes.d.ts": await compile(shapes, "Shapes", { bannerComment: NOTICE, additionalProperties: false }),
  ...Object.fromEntries(PLATFORMS.map((name) => [`npm/${name}/package.json`, `${pretty(platformManifest(name))}\n`])),
};

for (const [name, text] of Object.entries(files)) {
  if (existsSync(inRoot(name)) && readFileSync(inRoot(name), "utf8") === text) continue;
  if (process.argv.includes("--check")) {
    console.error(`${name} is out of date: run npm run generate`);
    process.exitCode = 1;
  } else {
    mkdirSync(new URL(".", inRoot(name)), { recursive: true });
    writeFileSync(inRoot(name), text);
  }
}
