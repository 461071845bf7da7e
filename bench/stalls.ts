// Each heavy request runs beside the two probes of `probes.ts`: `/health`, and a small push.

import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { finished } from "node:stream/promises";
import { Worker } from "node:worker_threads";
import { gzipSync } from "node:zlib";
import { createRecallClient, sha256 } from "../src/sdk/index.js";
import { amount, type Row, show } from "./figures.js";
import { editsOf, LARGE_NOTES, newText } from "./notes.js";
import type { Waits } from "./probes.js";
import { type Recall, startRecall, TOKEN } from "./rig.js";

const MAX_WAIT_MS = 250;
const BATCH = 1000;
const AUTHORIZED = { authorization: `Bearer ${TOKEN}` };

type Measure = <T>(work: string, run: () => Promise<T>) => Promise<T>;

const times = <T>(count: number, make: (at: number) => T) =>
  Array.from({ length: count }, (_, at) => make(at));

async function pushAll({ client }: Recall, projectKey: string, files: { filePath: string }[]) {
  for (let at = 0; at < files.length; at += BATCH) {
    const { results } = await client.sync.batchPush({ projectKey, files: files.slice(at, at + BATCH) });
    const refusal = results.find(({ error }) => error)?.error;
    if (refusal) throw new Error(refusal.message);
  }
}

/** Reads a plain route's answer, and keeps none of it. */
async function download({ url }: Recall, path: string): Promise<void> {
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    get(url + path, { headers: AUTHORIZED }, resolve).on("error", reject),
  );
  await finished(response.resume());
  if (response.statusCode !== 200) throw new Error(`${path} answered ${response.statusCode}`);
}

async function lastChangeAt({ client }: Recall, projectKey: string): Promise<string> {
  return (await client.sync.listVersions({ projectKey, pageSize: 1 })).versions[0]?.createdAt ?? "";
}

async function emptyItems({ url }: Recall, measure: Measure): Promise<void> {
  // Field 2 of a `BatchPushRequest` is its files.
  const body = gzipSync(Buffer.alloc(2 * 2_600_000, Buffer.of(0x12, 0)));
  const headers = { ...AUTHORIZED, "content-type": "application/proto", "content-encoding": "gzip" };
  await measure("A gzipped body of 2.6 million empty items", async () => {
    const response = await fetch(`${url}/recall.v1.SyncService/BatchPush`, { method: "POST", headers, body });
    const text = await response.text();
    if (response.status !== 400) throw new Error(`the body was not refused: ${text}`);
  });
}

async function largeNotes(server: Recall, measure: Measure): Promise<void> {
  const { sync } = server.client;
  for (const [shape, make] of Object.entries(LARGE_NOTES)) {
    const note = { projectKey: "bench/large", filePath: `${shape}.md` };
    const base = make(4_800_000);
    const edited = (side: string) => ({ content: `${side}\n${base}${side}\n`, baseSha256: sha256(base) });
    await measure(`4.8 MB of ${shape}: push, append, merge, read and search`, async () => {
      await sync.push({ ...note, content: base });
      await sync.push({ ...note, filePath: "appended.md", content: "Log\r\n", replace: true });
      await sync.push({ ...note, filePath: "appended.md", content: base.slice(0, 2_400_000), append: true });
      await sync.push({ ...note, ...edited("Deploy on Fridays.") });
      await sync.push({ ...note, ...edited("Deploy on Mondays.") });
      await sync.getFile(note);
      await sync.search({ text: "mondays" });
    });
  }
}

async function denseNote({ client: { sync } }: Recall, measure: Measure): Promise<void> {
  const note = { projectKey: "bench/dense", filePath: "note.md" };
  const text = (mark: string) => times(10_000, (at) => `${at % 7}${at % 3 ? "" : mark}\n`).join("");
  await measure("A merge of 23 KB in 10,000 lines, a third of them rewritten", async () => {
    for (const mark of "abc")
      await sync.push({ ...note, content: text(mark), baseSha256: sha256(text("a")) });
  });
}

async function largeJobs(server: Recall, measure: Measure): Promise<void> {
  const { sync, jobs } = server.client;
  const worker = createRecallClient({ url: server.url, credential: await server.enroll("worker") });
  const note = { projectKey: "bench/jobs", filePath: "note.md" };
  const side = (mark: string) =>
    LARGE_NOTES.prose(400_000).replaceAll("\n", ` ${mark}\n`).replaceAll(" ", `${mark} `);
  const [stored, incoming] = [side("a"), side("b")];
  await sync.push({ ...note, content: "Nothing yet.\n" });
  await sync.push({ ...note, content: stored, baseSha256: sha256("Nothing yet.\n") });
  await measure("A clash of 1 MB: its authors, its job and a worker's result", async () => {
    await sync.push({ ...note, content: incoming, baseSha256: sha256("Nothing yet.\n") });
    const { job } = await worker.jobs.claimJob({ kinds: ["merge"] });
    await sync.push({ ...note, content: "One more line.\n", append: true });
    await worker.jobs.settleJob({
      jobId: job?.id,
      leaseId: job?.leaseId,
      merge: { content: stored + incoming },
    });
    await jobs.listJobs({});
  });
  worker.close();
}

async function largeProject(server: Recall, measure: Measure): Promise<void> {
  const { sync } = server.client;
  const projectKey = "bench/twenty";
  const text = LARGE_NOTES.prose(4_800_000);
  for (let at = 0; at < 20; at++)
    await sync.push({ projectKey, filePath: `${at}.md`, content: `${at}\n${text}` });
  const at = await lastChangeAt(server, projectKey);

  await measure("20 notes of 4.8 MB: `GET /sync`", () => download(server, `/sync?project_key=${projectKey}`));
  await measure("20 notes of 4.8 MB: index and search", () => sync.search({ text: "build" }));
  await pushAll(
    server,
    projectKey,
    times(20, (at) => ({ filePath: `${at}.md`, deleted: true })),
  );
  await measure("20 notes of 4.8 MB: restore", () => sync.restoreProject({ projectKey, at }));
}

async function longHistory(server: Recall, measure: Measure): Promise<void> {
  const { sync } = server.client;
  const note = { projectKey: "bench/history", filePath: "MEMORY.md" };
  await pushAll(
    server,
    note.projectKey,
    times(5000, editsOf(note.filePath)).map((edit, at) => ({ ...edit, session: `session-${at % 100}` })),
  );
  const files = times(100, (file) => ({ ...note, sha256: times(32, (at) => sha256(`${file} ${at}`)) }));

  await measure("5,000 versions: `FindBases` of 100 files with 32 hashes", () =>
    sync.findBases({ ...note, files }),
  );
  await measure("5,000 versions: blame", () => sync.blame(note));
  await measure("5,000 versions: list the sessions, and undo one", async () => {
    await sync.listSessions({});
    await sync.undoSession({ session: "session-99" });
  });
  await measure("5,000 versions: list, rename and restore", async () => {
    await sync.listVersions(note);
    const { file } = await sync.getFile(note);
    const renamed = { ...note, filePath: "INDEX.md" };
    await sync.push({
      ...renamed,
      renamedFrom: note.filePath,
      content: file?.content,
      baseSha256: file?.sha256,
    });
    await sync.restoreFile(renamed);
  });
}

async function manyNotes(server: Recall, measure: Measure): Promise<void> {
  const { sync, status, admin, audit } = server.client;
  const projectKey = "bench/many";
  const notes = times(20_000, (at) => ({ filePath: `${at}.md`, content: newText() }));
  const edits = (count: number, line: string) =>
    notes.slice(0, count).map(({ filePath, content }) => ({
      filePath,
      content: `${line}\n${content}`,
      baseSha256: sha256(content),
    }));
  await measure("20,000 notes: push", () => pushAll(server, projectKey, notes));
  const at = await lastChangeAt(server, projectKey);
  await measure("20,000 notes: index and search", () => sync.search({ text: "the build runs tests" }));
  await pushAll(server, projectKey, edits(notes.length, "Deploy on Fridays."));

  await measure("20,000 notes: 1,000 merges, then 1,000 renames", async () => {
    await pushAll(server, projectKey, edits(BATCH, "Deploy on Mondays."));
    const renames = edits(BATCH, "Deploy on Mondays.").map((edit) => ({
      ...edit,
      filePath: `moved/${edit.filePath}`,
      renamedFrom: edit.filePath,
    }));
    await pushAll(server, projectKey, renames);
  });
  await measure("20,000 notes: pull, list and `GET /sync`", async () => {
    await sync.pull({ projectKey });
    await sync.listFiles({ projectKey, pageToken: "moved/" });
    await download(server, `/sync?project_key=${projectKey}`);
  });
  await measure("20,000 notes: restore", () => sync.restoreProject({ projectKey, at }));

  const projects = [];
  for (let at = 0; at < BATCH; at++) {
    const projectKey = `bench/${at}`;
    const { checkpoint } = await sync.push({ projectKey, filePath: "MEMORY.md", content: newText() });
    projects.push({ projectKey, checkpoint });
  }
  const positions = { projects };
  await measure("1,000 projects: `ListChanges`", () => sync.listChanges(positions));
  await measure("1,000 projects: statistics, overview, metrics and the log", async () => {
    await sync.listProjects({});
    await status.getStats({});
    await admin.getOverview({});
    await download(server, "/metrics");
    await audit.listEntries({ start: 0n, end: BigInt(BATCH) });
  });
}

/** RECALL_BENCH_STALLS may name some of these, with commas between them. */
const SCENES = { emptyItems, largeNotes, denseNote, largeJobs, largeProject, longHistory, manyNotes };

export async function stalls(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [name, scene] of Object.entries(SCENES)) {
    if (process.env.RECALL_BENCH_STALLS?.split(",").includes(name) === false) continue;
    const server = await startRecall();
    await scene(server, async (work, run) => {
      console.error(`  ${work}`);
      const probes = new Worker(new URL("./probes.js", import.meta.url), {
        workerData: { url: server.url, headers: AUTHORIZED },
      });
      await once(probes, "message");
      const result = await run();
      probes.postMessage("stop");
      const [{ healthMs, pushMs }] = (await once(probes, "message")) as [Waits];
      await probes.terminate();
      const beside = `a push waited ${show(pushMs, " ms")}; ${show(await server.megabytes(), " MB")}`;
      rows.push(
        amount(`Longest wait of \`/health\`. ${work}`, " ms", healthMs, { atMost: MAX_WAIT_MS }, beside),
      );
      return result;
    });
    await server.stop();
  }
  return rows;
}
