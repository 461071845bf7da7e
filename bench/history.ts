import { execFile, execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { createRecallClient, sha256 } from "../src/sdk/index.js";
import { uniqueId } from "../src/signing/unique-id.js";
import { amount, type Row, ratio, timed } from "./figures.js";
import { findProgram, newDir, type Recall, startRecall, TOKEN } from "./rig.js";

const projectKey = "acme/app";
/** Several times what packing the large notes takes. */
const PACKING_MS = 30_000;

type Edit = { filePath: string; content: string };

/** The same numbers in every run. */
let state = 1;
function below(limit: number): number {
  state = (state * 48271) % 0x7fffffff;
  return state % limit;
}

const letter = () => "eeettaaooiinnsshrrdlcumwfgypbvk"[below(31)];
const WORDS = Array.from({ length: 3000 }, () => Array.from({ length: 2 + below(7) }, letter).join(""));
/** A few words are common and most are rare, so that it compresses about as well as prose. */
const words = (count: number) =>
  Array.from({ length: count }, () => WORDS[below(1 + below(1 + below(WORDS.length)))]).join(" ");
const indexLine = () => `- [${words(3)}](${words(1)}.md): ${words(11)}\n`;
const paragraph = () => `${words(20 + below(40))}.\n\n`;

/** An index of 200 lines, of which each edit rewrites one. */
function* indexEdits(): Iterable<Edit> {
  const lines = Array.from({ length: 200 }, indexLine);
  for (let edit = 0; edit < 5000; edit++) {
    lines[below(lines.length)] = indexLine();
    yield { filePath: "MEMORY.md", content: lines.join("") };
  }
}

/** 250 notes. A few of them get most of the edits, each of which adds or rewrites a paragraph. */
function* noteEdits(): Iterable<Edit> {
  const notes = Array.from({ length: 250 }, () => Array.from({ length: 4 + below(12) }, paragraph));
  for (let edit = 0; edit < 1250; edit++) {
    const at = edit < notes.length ? edit : below(1 + below(1 + below(notes.length)));
    const note = notes[at] ?? [];
    note.splice(below(note.length), below(2), paragraph());
    yield { filePath: `note-${at}.md`, content: note.join("") };
  }
}

/** The pack and its index, with a commit for each edit. */
function gitBytes(edits: Edit[]): number {
  const [program, cwd] = [findProgram("git"), newDir()];
  if (!program) return Number.NaN;
  const git = (args: string[], input = "") => execFileSync(program, args, { cwd, env: { HOME: cwd }, input });
  const commits = edits.map(
    ({ filePath, content }, at) =>
      `commit refs/heads/main\ncommitter laptop <laptop@example.com> ${1_800_000_000 + at * 600} +0000\n` +
      `data 4\neditM 644 inline ${filePath}\ndata ${Buffer.byteLength(content)}\n${content}\n`,
  );
  git(["init", "--quiet", "--bare"]);
  git(["fast-import", "--quiet"], commits.join(""));
  git(["gc", "--quiet", "--aggressive"]);
  const pack = join(cwd, "objects/pack");
  const files = readdirSync(pack).filter((name) => /\.(pack|idx)$/.test(name));
  return files.reduce((bytes, name) => bytes + statSync(join(pack, name)).size, 0);
}

/** A device also signs each push and gives it an id, and the server keeps both. */
async function pushAll(server: Recall, edits: Edit[], writer: "token" | "device"): Promise<void> {
  const { url } = server;
  const isDevice = writer === "device";
  const client = isDevice
    ? createRecallClient({ url, credential: await server.enroll("sync") })
    : server.client;
  const bases = new Map<string, string>();
  for (const { filePath, content } of edits) {
    const change = { filePath, content, baseSha256: bases.get(filePath) };
    if (isDevice) {
      await client.sync.batchPush({ projectKey, files: [{ ...change, pushId: uniqueId() }] });
    } else {
      const body = JSON.stringify({ projectKey, sourceEnv: "laptop", ...change });
      const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
      const response = await fetch(`${url}/recall.v1.SyncService/Push`, { method: "POST", headers, body });
      if (!response.ok) throw new Error(await response.text());
      await response.arrayBuffer();
    }
    bases.set(filePath, sha256(content));
  }
  if (isDevice) client.close();
}

async function host(dir: string, command: string): Promise<string> {
  const args = [resolve("dist/src/cli/recall-server.js"), command];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env: { RECALL_DB_PATH: join(dir, "recall.db") },
  });
  return stdout.trim();
}

/** The size of a packed snapshot with its search index, the slowest read of any version, and a blame of the last note. */
async function measure(edits: Edit[], writer: "token" | "device") {
  const dir = newDir();
  const server = await startRecall(dir);
  const { sync } = server.client;
  await pushAll(server, edits, writer);
  await sync.search({ text: "index" });
  await host(dir, "pack");
  const megabytes = statSync(await host(dir, "backup")).size / 1e6;

  const blameMs = await timed(() => sync.blame({ projectKey, filePath: edits.at(-1)?.filePath }));
  let slowestMs = 0;
  for await (const { id: versionId } of versionsOf(server)) {
    const read = () => timed(() => sync.getVersion({ projectKey, versionId }));
    // A slow read is tried again, so that a pause of the machine is not blamed on the version.
    const ms = await read();
    if (ms > slowestMs) slowestMs = Math.max(slowestMs, Math.min(ms, await read(), await read()));
  }
  await server.stop();
  return { megabytes, slowestMs, blameMs };
}

async function* versionsOf({ client }: Recall) {
  let pageToken = "";
  do {
    const page = await client.sync.listVersions({ projectKey, pageToken });
    yield* page.versions;
    pageToken = page.nextPageToken;
  } while (pageToken);
}

/** The slowest answer of `/health` while a server that has just started packs notes of the largest size. */
async function stallWhilePacking(): Promise<number> {
  const dir = newDir();
  const filling = await startRecall(dir);
  const lines = Array.from({ length: 18_000 }, paragraph);
  const edits = Array.from({ length: 12 }, () => {
    for (let n = 0; n < 20; n++) lines[below(lines.length)] = paragraph();
    return { filePath: "large.md", content: lines.join("").slice(0, 5_000_000) };
  });
  await pushAll(filling, edits, "token");
  await filling.client.sync.search({ text: "index" });
  await filling.stop();

  const server = await startRecall(dir);
  const probe = async () => (await fetch(`${server.url}/health`)).arrayBuffer();
  let slowestMs = 0;
  for (const end = performance.now() + PACKING_MS; performance.now() < end; await setTimeout(10)) {
    slowestMs = Math.max(slowestMs, await timed(probe));
  }
  await server.stop();
  if (!(await host(dir, "pack")).startsWith("Packed 0 ")) throw new Error("the server was still packing");
  return slowestMs;
}

export async function history(): Promise<Row[]> {
  const rows: Row[] = [];
  const histories = {
    "5,000 edits of an index": [...indexEdits()],
    "1,250 versions of 250 notes": [...noteEdits()],
  };
  for (const [name, edits] of Object.entries(histories)) {
    const git: [string, number] = ["`git gc --aggressive`", gitBytes(edits) / 1e6];
    for (const writer of ["token", "device"] as const) {
      const { megabytes, slowestMs, blameMs } = await measure(edits, writer);
      const work = `${name}, by a ${writer}`;
      if (edits.length === 5000) rows.push(amount(`Snapshot of ${work}`, " MB", megabytes, { atMost: 8 }));
      rows.push(ratio(`Snapshot of ${work}`, " MB", megabytes, git, { atMost: 3 }));
      if (writer === "token")
        rows.push(amount(`Slowest read among ${name}`, " ms", slowestMs, { atMost: 20 }));
      if (writer === "token" && edits.length === 5000)
        rows.push(amount(`Blame after ${name}, packed`, " ms", blameMs, { atMost: 1000 }));
    }
  }
  rows.push(
    amount("Slowest `/health` while 5 MB notes are packed", " ms", await stallWhilePacking(), {
      atMost: 250,
    }),
  );
  return rows;
}
