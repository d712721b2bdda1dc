import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";

function literal(value) {
  if (value === null || value === undefined) return "NULL";
  if (typeof value === "number") return String(value);
  if (Buffer.isBuffer(value)) return `x'${value.toString("hex")}'`;
  if (value.includes("\0")) return `CAST(${literal(Buffer.from(value))} AS TEXT)`;
  return `'${value.toWellFormed().replaceAll("'", "''")}'`;
}

/** A WAL database, held open as a gateway holds it. */
export class Database {
  #schema;
  #connection;
  #held = null;

  constructor(path, schema) {
    this.path = path;
    this.#schema = schema;
    this.open();
  }

  open() {
    mkdirSync(dirname(this.path), { recursive: true });
    this.#connection = new DatabaseSync(this.path, { timeout: 10_000 });
    this.exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL");
    this.exec(`BEGIN; ${this.#schema}; COMMIT`);
  }

  exec(sql) {
    if (this.#held) this.#held.push(sql);
    else this.#connection.exec(sql);
  }

  /** Inserts or replaces each `[table, row]`, all in one commit. */
  put(...rows) {
    const inserts = rows.map(([table, row]) => {
      const values = Object.values(row).map(literal);
      return `INSERT OR REPLACE INTO ${table} (${Object.keys(row)}) VALUES (${values})`;
    });
    this.exec(`SAVEPOINT put; ${inserts.join(";")}; RELEASE put`);
  }

  remove(table, column, value) {
    this.exec(`DELETE FROM ${table} WHERE ${column} = ${literal(value)}`);
  }

  /** Keeps writes back until `release`, which commits them together. */
  hold() {
    this.#held = [];
  }

  release() {
    const statements = this.#held ?? [];
    this.#held = null;
    if (statements.length === 0) return;
    for (const sql of ["BEGIN", ...statements, "COMMIT"]) this.exec(sql);
  }

  /** Closing the last connection removes `-wal` and `-shm`, as a clean stop does. */
  close() {
    if (this.#connection.isOpen) this.#connection.close();
  }
}
