// Renders the part of JSON Schema that the Rust types produce as TypeScript declarations.

/** @typedef {Record<string, any>} Schema */

const FUNCTIONS = `/** Blocks until the session has finished, or the timeout is over. */
export function waitSession(target: string, options?: Options): Promise<Report>;

/** Looks at the session once. */
export function checkSession(target: string, options?: Options): Promise<Report>;

/** Blocks until all of the sessions have finished, or as \`minFinished\` and \`failFast\` say. */
export function waitSessions(targets: readonly string[], options?: Options): Promise<Group>;

/** Newest first, and without result text. */
export function listSessions(options?: Options): Promise<Report[]>;

declare const plugin: { id: string; name: string; description: string; register(api: unknown): void };
export default plugin;

/** Lets a field be read before \`status\` is known: on the other members of the union it is undefined. */
type OneOf<Union, Keys extends PropertyKey = Union extends unknown ? keyof Union : never> = Union extends unknown
  ? Union & { [Key in Exclude<Keys, keyof Union>]?: undefined }
  : never;
`;

/** The options that only JavaScript can express. */
const JS_OPTIONS = {
  signal: { description: "Aborting rejects the promise and ends the wait, never the child.", verbatim: "AbortSignal" },
  onProgress: { description: "Gets a report at each change.", verbatim: "(report: Report) => void" },
};

/** @param {{ options: Schema, replies: Record<string, Schema> }} schemas */
export function declarations({ options, replies }) {
  const after = { ...options.properties.after, verbatim: "string | Date" };
  const types = { Options: { type: "object", properties: { ...options.properties, after, ...JS_OPTIONS } }, ...replies };
  const declared = Object.entries(types).map(([name, schema]) => {
    const type = name === "Report" ? `OneOf<${render(schema, "")}>` : render(schema, "");
    return `${comment(schema, "")}export type ${name} = ${type};\n`;
  });
  return [FUNCTIONS, ...declared].join("\n");
}

/**
 * @param {Schema} schema
 * @param {string} indent
 */
function comment({ description }, indent) {
  return description ? `${indent}/** ${description.replaceAll("\n", " ")} */\n` : "";
}

/**
 * @param {Schema} schema
 * @param {string} indent
 * @param {boolean} [isOptional] An optional field is left out, not null.
 * @returns {string}
 */
function render(schema, indent, isOptional = false) {
  if (schema.verbatim) return schema.verbatim;
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  if (schema.enum || schema.const) return (schema.enum ?? [schema.const]).map((/** @type {string} */ value) => `"${value}"`).join(" | ");
  /** @type {Schema[] | undefined} */
  const choices = schema.oneOf ?? schema.anyOf ?? schema.allOf ?? (Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : undefined);
  if (choices) {
    return choices.filter((choice) => !(isOptional && choice.type === "null")).map((choice) => render(choice, indent)).join(" | ");
  }
  if (schema.type === "array") return `${render(schema.items, indent)}[]`;
  if (schema.type !== "object") return schema.type === "integer" ? "number" : schema.type;
  const inner = `${indent}  `;
  const fields = Object.entries(schema.properties).map(([name, field]) => {
    const optional = !schema.required?.includes(name);
    return `${comment(field, inner)}${inner}${name}${optional ? "?" : ""}: ${render(field, inner, optional && !field["x-nullable"])};\n`;
  });
  return `{\n${fields.join("")}${indent}}`;
}
