import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { leafHash } from "../src/audit/tree.js";
import { FIRST } from "../src/store/migrations/1-first.js";
import { amount, type Row, show } from "./figures.js";
import { newDir, startRecall } from "./rig.js";

const projectKey = "bench/upgrade";
const NOTES = 1000;
const MINUTES_TO_START = 30;

/** Writes the rows that release 1.0.0 would have for that many short pushes, each based on the one before. */
function writeFirstFormat(path: string, versions: number): void {
  const db = new Database(path);
  db.exec(
    `PRAGMA synchronous = OFF; PRAGMA application_id = 0x52434c4c; PRAGMA user_version = 1; BEGIN; ${FIRST}`,
  );
  const [addLeaf, addContent, addVersion, setFile] = [
    "INSERT INTO audit_log VALUES (:seq, :leaf, :hash)",
    "INSERT INTO contents VALUES (:sha256, :content)",
    "INSERT INTO versions VALUES (NULL, :projectKey, :path, 'write', :sha256, length(:content), 'bench', :at, :seq)",
    "REPLACE INTO files VALUES (NULL, :projectKey, :path, :sha256, 'bench', :at, 0, 0, :seq)",
  ].map((sql) => db.prepare(sql));
  const bases = new Map<string, string>();
  for (let seq = 0; seq < versions; seq++) {
    const [path, content] = [`note-${seq % NOTES}.md`, `Edit ${seq} of a short note.\n`];
    const [sha256, at] = [
      createHash("sha256").update(content).digest("hex"),
      new Date(1.7e12 + seq).toISOString(),
    ];
    const subject = {
      ...{ project_key: projectKey, file_path: path, deleted: false, stored_sha256: sha256 },
      ...{ base_sha256: bases.get(path) ?? null, merged: false, merge_job: null },
    };
    const leaf = Buffer.from(
      JSON.stringify({ v: 1, seq, at, action: "push", actor: { kind: "operator" }, subject, request: null }),
    );
    const row = { projectKey, path, content, sha256, at, seq, leaf, hash: leafHash(leaf) };
    for (const statement of [addLeaf, addContent, addVersion, setFile]) statement?.run(row);
    bases.set(path, sha256);
  }
  db.exec("COMMIT").close();
}

async function upgraded(versions: number) {
  const dir = newDir();
  writeFirstFormat(join(dir, "recall.db"), versions);
  const megabytes = statSync(join(dir, "recall.db")).size / 1e6;
  const server = await startRecall(dir, MINUTES_TO_START * 60_000);
  const peak = server.peakMegabytes();
  const [last] = (await server.client.sync.listVersions({ projectKey, pageSize: 1 })).versions;
  if (last?.baseVersionId !== BigInt(versions - NOTES)) throw new Error("the upgrade lost a version's base");
  await server.stop();
  return { peak, result: `${show(server.startMs / 1000, " s")} for ${show(megabytes, " MB")}` };
}

export async function upgrade(): Promise<Row[]> {
  const rows = [];
  for (const versions of [100_000, 1_000_000]) {
    const { peak, result } = await upgraded(versions);
    const work = `Peak memory, upgrading ${versions.toLocaleString("en")} versions from 1.0.0`;
    rows.push(amount(work, " MB", peak, { atMost: 400 }, result));
  }
  return rows;
}
