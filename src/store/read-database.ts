import { existsSync } from "node:fs";
import Database from "better-sqlite3";
import { BUSY_TIMEOUT_MS, type Connection } from "./database.js";
import { checkFormat } from "./migrations.js";
import { createSql, type Reader } from "./sql.js";

/** Lends `read` a database or a snapshot as of one moment, without changing it. Throws unless it is one of ours. */
export async function readDatabase<T>(
  path: string,
  read: (db: Reader, connection: Connection) => T | Promise<T>,
): Promise<T> {
  if (!existsSync(path)) throw new Error(`${path} does not exist; check the path`);
  const connection = new Database(path, { readonly: true, timeout: BUSY_TIMEOUT_MS });
  try {
    connection.exec("BEGIN");
    checkFormat(connection);
    if (connection.pragma("user_version", { simple: true }) === 0) throw new Error(`${path} is empty`);
    return await read(createSql(connection), connection);
  } finally {
    connection.close();
  }
}
