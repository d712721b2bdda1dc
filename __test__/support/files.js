import { copyFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** Writes text, bytes or a JSON value as OpenClaw and acpx do: to a temporary name, then a rename. */
export function replaceFile(path, content) {
  const raw = typeof content === "string" || Buffer.isBuffer(content);
  const temporary = `${path}.${process.pid}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporary, raw ? content : `${JSON.stringify(content, null, 2)}\n`);
  try {
    renameSync(temporary, path);
  } catch (error) {
    // Windows renames nothing onto a file that is being read. OpenClaw then copies it, and acpx gives up.
    if (error.code !== "EPERM") throw error;
    copyFileSync(temporary, path);
    rmSync(temporary);
  }
  return path;
}

/** A JSON file of records by id, rewritten whole at each change. */
export class JsonStore {
  #records = {};
  #wrap;
  #held = false;

  constructor(path, wrap = (records) => records) {
    this.path = path;
    this.#wrap = wrap;
  }

  /** Setting `undefined` removes a record. */
  set(id, record) {
    if (record === undefined) delete this.#records[id];
    else this.#records[id] = record;
    if (!this.#held) this.release();
  }

  hold() {
    this.#held = true;
  }

  release() {
    this.#held = false;
    replaceFile(this.path, this.#wrap(this.#records));
  }

  close() {}
}
