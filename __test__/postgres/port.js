// Moves SQLite stores to PostgreSQL in the form that `openclaw database port` gives them.
import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";

const TYPES = { INTEGER: "bigint", INT: "bigint", REAL: "double precision", BLOB: "bytea" };
const quoted = (name) => `"${name}"`;

function literal(value) {
  if (value === null || value === undefined) return "NULL";
  if (typeof value === "string") return `'${value.toWellFormed().replaceAll("'", "''")}'`;
  return typeof value === "object" ? `'\\x${Buffer.from(value).toString("hex")}'` : String(value);
}

/** Each ordinary table of an open SQLite database, with its columns, its key and its indexes on plain columns. */
export function tablesOf(sqlite) {
  const all = (sql) => sqlite.prepare(sql).all();
  const names = all("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite%'");
  return names.map(({ name }) => {
    const columns = all(`SELECT * FROM pragma_table_info('${name}')`);
    const key = columns.filter(({ pk }) => pk > 0).sort((a, b) => a.pk - b.pk);
    const indexes = all(`SELECT name FROM pragma_index_list('${name}') WHERE origin != 'pk'`)
      .map((index) => all(`SELECT * FROM pragma_index_xinfo('${index.name}') WHERE key`))
      .filter((parts) => parts.every((part) => part.name));
    return { name, columns, key: key.map((column) => column.name), indexes };
  });
}

function create({ name, columns, key, indexes }) {
  const parts = columns.map((column) => `${quoted(column.name)} ${TYPES[column.type] ?? 'text COLLATE "C"'}`);
  if (key.length > 0) parts.push(`PRIMARY KEY (${key.map(quoted)})`);
  const index = (on) => `CREATE INDEX ON ${quoted(name)} (${on.map((part) => quoted(part.name) + (part.desc ? " DESC" : ""))})`;
  return [`CREATE TABLE ${quoted(name)} (${parts})`, ...indexes.map(index)];
}

/** A store's schema on a server. It is written as a `Database` of the builders is. */
export class Schema {
  #server;
  #tables;
  #held = null;

  constructor(server, store, tables) {
    this.storeId = randomUUID();
    this.name = `openclaw_${store}_${this.storeId.replaceAll("-", "").slice(0, 16)}`;
    [this.#server, this.#tables] = [server, new Map(tables.map((table) => [table.name, table]))];
    this.exec(`CREATE SCHEMA ${this.name};
      CREATE TABLE openclaw_schema_meta (store text PRIMARY KEY, version bigint, store_id text, fingerprint text, ddl_hash text, server_major bigint);
      INSERT INTO openclaw_schema_meta VALUES ('${store}', 1, '${this.storeId}', 'fingerprint', 'hash', 16);
      ${tables.flatMap(create).join(";")};
      GRANT USAGE ON SCHEMA ${this.name} TO claw_reader; GRANT SELECT ON ALL TABLES IN SCHEMA ${this.name} TO claw_reader`);
  }

  exec(sql) {
    if (this.#held) return void this.#held.push(sql);
    return this.#server.sql(`BEGIN; SET LOCAL search_path = ${this.name}; ${sql}; COMMIT`);
  }

  /** Inserts or replaces each `[table, row]`, all in one commit. */
  put(...rows) {
    const statements = rows.map(([table, row]) => {
      const { key } = this.#tables.get(table);
      const insert = `INSERT INTO ${quoted(table)} (${Object.keys(row).map(quoted)}) VALUES (${Object.values(row).map(literal)})`;
      return key.length > 0 ? `${this.#delete(table, key, row)}; ${insert}` : insert;
    });
    this.exec(statements.join(";"));
  }

  remove(table, column, value) {
    this.exec(this.#delete(table, [column], { [column]: value }));
  }

  removeRow(table, row) {
    this.exec(this.#delete(table, this.#tables.get(table).key, row));
  }

  hold() {
    this.#held = [];
  }

  release() {
    const statements = this.#held ?? [];
    this.#held = null;
    if (statements.length > 0) this.exec(statements.join(";"));
  }

  /** Puts the SQLite file that stands for this schema at `path`, in one rename. */
  anchorAt(path, { storeId = this.storeId, name = this.name } = {}) {
    mkdirSync(dirname(path), { recursive: true });
    const stub = new DatabaseSync(`${path}.new`);
    stub.exec(`CREATE TABLE openclaw_engine_anchor (store_id TEXT NOT NULL, engine TEXT NOT NULL, schema TEXT NOT NULL);
      INSERT INTO openclaw_engine_anchor VALUES ('${storeId}', 'postgres', '${name}')`);
    stub.close();
    for (const side of ["-wal", "-shm"]) rmSync(path + side, { force: true });
    renameSync(`${path}.new`, path);
  }

  #delete(table, columns, row) {
    return `DELETE FROM ${quoted(table)} WHERE ${columns.map((name) => `${quoted(name)} = ${literal(row[name])}`).join(" AND ")}`;
  }
}

export const storeAt = (path) => (basename(path) === "openclaw.sqlite" ? "state" : "agent");

/** Copies the database in `file` into a new schema. */
export function copyToPostgres(server, file) {
  const sqlite = new DatabaseSync(file);
  const tables = tablesOf(sqlite);
  const schema = new Schema(server, storeAt(file), tables);
  schema.hold();
  for (const { name } of tables) {
    for (const row of sqlite.prepare(`SELECT * FROM ${quoted(name)}`).all()) schema.put([name, row]);
  }
  schema.release();
  sqlite.close();
  return schema;
}

/** Ports a `Database` of the builders, whose later writes then go to PostgreSQL. */
export function port(server, database) {
  database.close();
  const schema = copyToPostgres(server, database.path);
  schema.anchorAt(database.path);
  for (const method of ["exec", "put", "remove", "hold", "release"]) database[method] = schema[method].bind(schema);
  return schema;
}
