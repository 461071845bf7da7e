import { EventEmitter, once } from "node:events";
import test from "ava";
import { findClashes, merge } from "../../src/merge/index.js";
import { sha256 } from "../../src/sdk/index.js";
import { hashed } from "../../src/store/contents.js";
import { setFile } from "../../src/store/files.js";
import { Store } from "../../src/store/store.js";
import { HOST } from "../../src/store/transaction.js";
import { claim, jobOf, queueJob, settle, startQueue, TEXTS } from "../jobs/queue.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const LARGE = Array.from(
  { length: 3000 },
  (_, at) => `- Fact ${at} is about service number ${at * 7}.\n`,
).join("");

/** Keeps each order from its thread until the test lets it go. `next` resolves to the function that does. */
function pauseThreads(server, isPaused = () => true) {
  const { threads } = server.context.store;
  const run = threads.run.bind(threads);
  const arrivals = new EventEmitter();
  const paused = [];
  threads.run = async (order) => {
    if (isPaused(order)) await new Promise((go) => arrivals.emit("order", paused.push(go)));
    return run(order);
  };
  return {
    async next() {
      if (paused.length === 0) await once(arrivals, "order");
      return paused.shift();
    },
    end() {
      threads.run = run;
      for (const go of paused) go();
    },
  };
}

async function assertServing(t, { root }) {
  t.is((await root.status.getHealth({})).status, "ok");
  const small = noteOf(root, "small.md");
  await small.push("one\n", undefined, { replace: true });
  t.is(await small.read(), "one\n");
}

/** A large note that has been edited, and another edit from the same base. */
async function startStale(t, options) {
  const server = await startServer(t, options);
  const note = noteOf(server.root);
  const texts = {
    base: LARGE,
    stored: `First.\n${LARGE}`,
    incoming: LARGE.replace("Fact 1500", "Rule 1500"),
  };
  await note.push(texts.base);
  await note.push(texts.stored, sha256(LARGE));
  return { server, note, texts, pushStale: () => note.push(texts.incoming, sha256(LARGE)) };
}

test("other requests are served during a large merge, which gives what a small one would", async (t) => {
  const { server, note, texts, pushStale } = await startStale(t);
  const threads = pauseThreads(server);
  const pushing = pushStale();
  await threads.next().then(async (go) => {
    await assertServing(t, server);
    t.is(await note.read(), texts.stored);
    go();
  });
  t.like(await pushing, { merged: true, clash: false, content: merge(texts).content });
  t.is(await note.read(), merge(texts).content);
});

test("a short note of very many lines is merged on a thread too, and an ordinary one at once", async (t) => {
  const server = await startServer(t);
  let orders = 0;
  pauseThreads(server, () => void orders++);
  for (const [lines, expected] of [
    [40, 0],
    [1000, 1],
  ]) {
    const note = noteOf(server.root, `${lines}.md`);
    const base = Array.from({ length: lines }, (_, at) => `${at}\n`).join("");
    for (const text of [base, `First.\n${base}`, `${base}Last.\n`]) await note.push(text, sha256(base));
    t.is(await note.read(), `First.\n${base}Last.\n`);
    t.is(orders, expected);
  }
});

test("a large merge is made again if its note changes, and in the end goes before other writes", async (t) => {
  const { server, note, texts, pushStale } = await startStale(t);
  const threads = pauseThreads(server);
  const append = (line) => note.push(line, undefined, { append: true });
  const pushing = pushStale();
  for (const line of ["a\n", "b\n", "c\n"]) {
    const go = await threads.next();
    await append(line);
    go();
  }
  const go = await threads.next();
  const appending = append("d\n");
  t.is(await note.read(), `${texts.stored}a\nb\nc\n`);
  go();
  t.is((await pushing).content, `First.\n${texts.incoming}a\nb\nc\n`);
  t.is((await appending).content, `First.\n${texts.incoming}a\nb\nc\nd\n`);
});

test("large stale pushes that arrive together all keep their lines, with one merge each", async (t) => {
  const { server, note } = await startStale(t);
  let merges = 0;
  pauseThreads(server, () => void merges++);
  const facts = [100, 600, 1100, 1600, 2100, 2600];
  await Promise.all(facts.map((at) => note.push(LARGE.replace(`Fact ${at} `, `Rule ${at} `), sha256(LARGE))));
  t.deepEqual((await note.read()).match(/(?<=Rule )\d+/g).map(Number), facts);
  t.is(merges, facts.length);
});

test("a device that is revoked during its large merge writes nothing", async (t) => {
  const { server, note, texts } = await startStale(t);
  const device = await server.enroll();
  const threads = pauseThreads(server);
  const refusal = refused(t, noteOf(device).push(texts.incoming, sha256(LARGE)), "device_revoked");
  const go = await threads.next();
  await server.root.enrollment.revokeDevice({ deviceId: device.id });
  go();
  await refusal;
  t.is(await note.read(), texts.stored);
});

test("a batch commits what comes before a large merge, which may rest on it", async (t) => {
  const server = await startServer(t);
  const device = await server.enroll();
  const threads = pauseThreads(server);
  const edit = (content) => ({ filePath: "note.md", content, baseSha256: sha256(LARGE) });
  const files = [
    { filePath: "note.md", content: LARGE },
    edit(`First.\n${LARGE}`),
    { filePath: "../refused.md", content: "" },
    edit(`${LARGE}Last.\n`),
    { filePath: "after.md", content: "after\n" },
  ];
  const pushing = device.sync.batchPush({ projectKey, files });
  await threads.next().then(async (go) => {
    t.is(await noteOf(server.root).read(), `First.\n${LARGE}`);
    go();
  });
  const { results } = await pushing;
  t.deepEqual(
    results.map(({ merged, error }) => error?.reason ?? merged),
    [false, false, "invalid_argument", true, false],
  );
  t.is(await noteOf(server.root).read(), `First.\n${LARGE}Last.\n`);
});

test("a large append takes the note's line endings", async (t) => {
  const note = noteOf((await startServer(t)).root);
  await note.push("Log\r\n");
  await note.push(LARGE, undefined, { append: true });
  t.is(await note.read(), `Log\n${LARGE}`.replaceAll("\n", "\r\n"));
});

async function startLargeJob(t) {
  const { server, worker } = await startQueue(t);
  const { base, stored, incoming } = TEXTS;
  const note = await queueJob(server, "note.md", {
    base: base + LARGE,
    stored: stored + LARGE,
    incoming: incoming + LARGE,
  });
  return { server, worker, note, job: await claim(worker) };
}

test("other requests are served while a large result is checked, and an edit since the job is kept", async (t) => {
  const { server, worker, note, job } = await startLargeJob(t);
  await note.append("Later.\n");
  const threads = pauseThreads(server);
  const settling = settle(worker, job, TEXTS.merged + LARGE);
  await threads.next().then(async (go) => {
    await assertServing(t, server);
    threads.end();
    go();
  });
  const { followUp } = await settling;
  t.is(findClashes(await note.read()).length, 1);

  const second = await claim(worker);
  t.is(second.id, followUp);
  t.true((await settle(worker, second, `${TEXTS.merged}${LARGE}Later.\n`)).applied);
  t.is(await note.read(), `${TEXTS.merged}${LARGE}Later.\n`);
});

test("a large result that drops a line is not used, and settling the clash by hand closes the job", async (t) => {
  const { server, worker, note, job } = await startLargeJob(t);
  t.is((await settle(worker, job, TEXTS.merged + LARGE.replace(/.*\n/, ""))).state, "queued");
  await note.push(TEXTS.stored + LARGE, note.answer.sha256);
  t.is((await jobOf(server, job.id)).state, "done");
});

test("other requests are served during a search, and while figures are counted", async (t) => {
  const server = await startServer(t);
  const { sync, status, admin } = server.root;
  await noteOf(server.root).push("kiln\n");
  await assertServing(t, server);
  const threads = pauseThreads(server);
  for (const [ask, expected] of [
    [async () => (await sync.search({ text: "kiln" })).matches.length, 1],
    [async () => (await status.getStats({})).totals.fileCount, 2],
    [async () => (await sync.listProjects({})).projects[0].fileCount, 2],
    [async () => (await admin.getOverview({})).latest.length, 2],
  ]) {
    const asking = ask();
    const go = await threads.next();
    await assertServing(t, server);
    go();
    t.is(await asking, expected);
  }
});

test("a search leaves out the projects that its caller lost while it ran", async (t) => {
  const server = await startServer(t);
  const device = await server.enroll();
  const threads = pauseThreads(server);
  await noteOf(server.root).push("kiln\n");
  const searching = device.sync.search({ text: "kiln" });
  const go = await threads.next();
  await server.root.enrollment.setLimits({ id: device.id, limits: { projects: ["other/app"] } });
  go();
  t.deepEqual((await searching).matches, []);
});

/** Three notes, which have all been edited since `at`. */
async function startEdited(t, options) {
  const server = await startServer(t, options);
  const notes = ["a.md", "b.md", "c.md"].map((path) => noteOf(server.root, path));
  let at;
  for (const note of notes) at = (await note.push(`old ${note.ref.filePath}\n`)).updatedAt;
  await server.advance(1000);
  for (const note of notes) await note.push("new\n", undefined, { replace: true });
  const texts = async () => (await Promise.all(notes.map((note) => note.read()))).join("");
  return { server, notes, at, texts };
}

const isWrite = (order) => "origin" in order;

test("during a restore reads see the project as it was, and a write comes after it", async (t) => {
  const { server, notes, at, texts } = await startEdited(t);
  const device = await server.enroll();
  const threads = pauseThreads(server, isWrite);
  const restoring = device.sync.restoreProject({ projectKey, at });
  const go = await threads.next();
  const appending = notes[0].push("more\n", undefined, { append: true });
  t.is((await server.root.status.getHealth({})).status, "ok");
  t.is(await texts(), "new\nnew\nnew\n");
  go();

  t.deepEqual((await restoring).restored, ["a.md", "b.md", "c.md"]);
  await appending;
  t.is(await texts(), "old a.md\nmore\nold b.md\nold c.md\n");
  const restores = server.leaves().filter(({ action }) => action === "restore");
  t.deepEqual(
    restores.map(({ actor }) => actor.id),
    Array(3).fill(device.id),
  );
});

test("a restore that fails on its last note changes none, and writes go on", async (t) => {
  const { server, at, texts } = await startEdited(t);
  const { connection } = server.context.store;
  connection.exec(`CREATE TRIGGER fault BEFORE INSERT ON versions WHEN NEW.kind = 'restore' AND NEW.file_path = 'c.md'
    BEGIN SELECT RAISE(ABORT, 'injected'); END`);
  await refused(t, server.root.sync.restoreProject({ projectKey, at }), "internal");
  t.is(await texts(), "new\nnew\nnew\n");
  await assertServing(t, server);
});

test("a restore is refused if a host command writes after its caller was checked", async (t) => {
  const { server, at, texts } = await startEdited(t);
  const threads = pauseThreads(server, isWrite);
  const refusal = refused(t, server.root.sync.restoreProject({ projectKey, at }), "overloaded");
  const go = await threads.next();
  const host = Store.open(server.dbPath, server.clock);
  await host.write(HOST, (tx) =>
    setFile(tx, { projectKey, filePath: "d.md" }, "write", hashed("d\n"), "host"),
  );
  host.close();
  go();
  await refusal;
  t.is(await texts(), "new\nnew\nnew\n");
});

test("a server whose database is in memory does all of this on its one thread", async (t) => {
  const options = { env: { RECALL_DB_PATH: ":memory:" }, check: false };
  const { server, texts, pushStale } = await startStale(t, options);
  const { updatedAt: at, content } = await pushStale();
  t.is(content, merge(texts).content);
  await server.advance(1000);
  await assertServing(t, server);
  t.is((await server.root.sync.search({ text: "rule" })).matches.length, 1);
  t.deepEqual((await server.root.sync.restoreProject({ projectKey, at })).deleted, ["small.md"]);
});
