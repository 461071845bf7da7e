import { chmodSync, copyFileSync, existsSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { readSignatureBase } from "../audit/check-signatures.js";
import { insertLeaf, type LeafRow } from "./audit-log.js";
import { openDatabase } from "./database.js";
import { createSql, type Reader } from "./sql.js";

/** A database that pimlabs/recall wrote. It has no version: its age shows in the tables and columns that it has. */
export interface Source {
  /** A table's rows, oldest first, with camelCase keys. There are none if the table is missing. */
  rows<Row>(table: string): Iterable<Row>;
  count(table: string): number;
}

/**
 * Runs `read` on a copy, made in `scratchDir`, because SQLite writes beside a file even to read it: it may roll a journal
 * back, or index a write-ahead log.
 */
export async function readSource<T>(
  path: string,
  scratchDir: string,
  read: (source: Source) => Promise<T>,
): Promise<T> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new Error(`there is no file at ${path}; check the path`);
  const dir = mkdtempSync(join(scratchDir, "import-"));
  try {
    const copy = join(dir, "source.db");
    copyWithJournal(realpathSync(path), copy);
    const connection = new Database(copy);
    try {
      return await read(openSource(createSql(connection), path));
    } finally {
      connection.close();
    }
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

function copyWithJournal(from: string, to: string): void {
  const suffixes = () => ["", "-wal", "-journal"].filter((suffix) => existsSync(from + suffix));
  const state = () =>
    suffixes()
      .map((suffix) => statSync(from + suffix).mtimeMs)
      .join();
  const before = state();
  for (const suffix of suffixes()) {
    copyFileSync(from + suffix, to + suffix);
    chmodSync(to + suffix, 0o600);
  }
  if (state() !== before)
    throw new Error(`${from} changed while it was read; stop its server, or import a snapshot`);
}

function openSource(db: Reader, path: string): Source {
  const tables = tablesOf(db, path);
  if (!tables.includes("memory_files")) {
    throw new Error(
      `${path} is not a pimlabs/recall database; for a snapshot of this server, use 'recall-server restore'`,
    );
  }
  return {
    rows: (table) => (tables.includes(table) ? db.each(`SELECT * FROM ${table} ORDER BY rowid`) : []),
    count: (table) => (tables.includes(table) ? (db.value<number>(`SELECT count(*) FROM ${table}`) ?? 0) : 0),
  };
}

function tablesOf(db: Reader, path: string): string[] {
  try {
    const verdict = db.value<string>("PRAGMA quick_check(1)");
    if (verdict !== "ok") throw new Error(verdict);
    return db.values("SELECT name FROM sqlite_schema");
  } catch (cause) {
    const problem = cause instanceof Error ? cause.message : cause;
    throw new Error(`cannot read ${path} (${problem}); import one of its server's backups`, { cause });
  }
}

/** Creates the database at `path` with the source's leaves, byte for byte, so that saved checkpoints still verify. */
export function importLog(source: Source, path: string): void {
  const connection = openDatabase(path);
  const db = createSql(connection);
  try {
    connection.transaction(() => {
      let next = 0;
      for (const { seq, leaf, leafHash } of source.rows<LeafRow>("audit_log")) {
        if (seq !== next || !insertLeaf(db, seq, leaf).equals(leafHash)) {
          throw new Error(
            `the source's audit log is damaged at leaf ${next}; import one of its server's backups`,
          );
        }
        next++;
        const { request } = JSON.parse(leaf.toString());
        if (!request) continue;
        // The verifier refuses a nonce that any earlier leaf has, so the server must refuse the imported ones too.
        const { keyId, nonce } = readSignatureBase(request.signature_base);
        db.run("INSERT OR IGNORE INTO nonces (device_id, nonce) VALUES (?, ?)", keyId, nonce);
      }
    })();
  } finally {
    connection.close();
  }
}

/** Whether a database has anything that an import would displace. */
export function isInUse(db: Reader): boolean {
  return ["files", "devices", "authkeys", "tokens", "passkeys"].some((table) =>
    db.value(`SELECT 1 FROM ${table}`),
  );
}
