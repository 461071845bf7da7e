import { join } from "node:path";
import Database from "better-sqlite3";
import { leafHash } from "../../src/audit/tree.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { tempDir } from "../support/temp.js";

export const THEN = "2026-01-15T08:00:00.000Z";

/** The columns of pimlabs/recall's tables. */
const TABLES = {
  memory_files:
    "project_key TEXT, file_path TEXT, content TEXT, source_env TEXT, updated_at TEXT, deleted INTEGER DEFAULT 0",
  devices: `id, owner_id DEFAULT 'owner', name, public_key, scope, agent DEFAULT '', ephemeral DEFAULT 0, authkey_id,
    created_at, last_seen, revoked_at`,
  authkeys:
    "id, key_sha256, tag DEFAULT '', ephemeral DEFAULT 0, max_devices, created_at, expires_at, revoked_at",
  jobs: `id, kind, state, project_key, file_path, payload, lease_id, lease_expires_at, attempt DEFAULT 0, not_before,
    parent_id, link DEFAULT 0, error, result, applied DEFAULT 0, follow_up, created_at, updated_at`,
  audit_log: "seq INTEGER PRIMARY KEY, leaf BLOB, leaf_hash BLOB",
  admin_credentials: "id, user_handle, name, passkey, sign_count, created_at, last_used_at",
  evaluations: "id, state, job_id, projects, contradictions, findings, details, created_at, finished_at",
};

/** Makes such a database with just these tables and rows. It is left open, so a write-ahead log keeps them all. */
export function oldDatabase(t, tables, { journal = "delete", columns = {} } = {}) {
  const path = join(tempDir(t), "recall.db");
  const db = new Database(path);
  db.pragma(`journal_mode = ${journal}`);
  for (const [table, rows] of Object.entries(tables)) {
    db.exec(`CREATE TABLE ${table} (${columns[table] ?? TABLES[table]})`);
    for (const row of rows) {
      const names = Object.keys(row);
      db.prepare(`INSERT INTO ${table} (${names}) VALUES (${names.map((name) => `@${name}`)})`).run(row);
    }
  }
  t.teardown(() => db.close());
  return path;
}

export const fileRow = (file_path, content, more = {}) => ({
  project_key: "acme/app",
  file_path,
  content,
  updated_at: THEN,
  ...more,
});

export const leafRows = (texts) =>
  texts.map((text, seq) => ({ seq, leaf: Buffer.from(text), leaf_hash: leafHash(text) }));

export function jobRow(id, state, file_path, stored, incoming) {
  const side = (content) => ({ sha256: sha256(content), content, source_env: "laptop", updated_at: THEN });
  const file = { project_key: "acme/app", file_path };
  const payload = JSON.stringify({ ...file, stored: side(stored), incoming: side(incoming) });
  return { id, kind: "merge", state, ...file, payload, not_before: THEN, created_at: THEN, updated_at: THEN };
}
