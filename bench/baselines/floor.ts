// The least that a durable, audited write can cost: one row and one leaf, with group commit, on bare `node:http`.
import { hash } from "node:crypto";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import Database from "better-sqlite3";

const db = new Database(join(process.argv[2] ?? "", "floor.db"));
db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
  CREATE TABLE files (project_key, file_path, content, updated_at, PRIMARY KEY (project_key, file_path));
  CREATE TABLE leaves (seq INTEGER PRIMARY KEY, leaf, leaf_hash)`);
const putFile = db.prepare(
  "INSERT INTO files VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET content = excluded.content, updated_at = excluded.updated_at",
);
const putLeaf = db.prepare("INSERT INTO leaves (leaf, leaf_hash) VALUES (?, ?)");

const waiting: { push: Record<string, string>; response: ServerResponse }[] = [];

const store = db.transaction((at: string) => {
  for (const { push } of waiting) {
    const { project_key, file_path, content = "" } = push;
    putFile.run(project_key, file_path, content, at);
    const leaf = JSON.stringify({
      at,
      action: "push",
      project_key,
      file_path,
      sha256: hash("sha256", content),
    });
    putLeaf.run(leaf, hash("sha256", leaf, "buffer"));
  }
});

function commit(): void {
  const at = new Date().toISOString();
  store.immediate(at);
  for (const { response } of waiting.splice(0)) response.end(JSON.stringify({ ok: true, updated_at: at }));
}

const server = createServer((request, response) => {
  const chunks: Buffer[] = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    if (waiting.push({ push: JSON.parse(Buffer.concat(chunks).toString()), response }) === 1)
      setImmediate(commit);
  });
}).listen(0, "127.0.0.1", () =>
  console.error(`at http://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
