import { readdirSync, readFileSync } from "node:fs";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { answerWith, hurriedClock, loseAnswer, pass, startRelay } from "./relay.js";

async function start(t, faults = [], options = {}) {
  const server = await startServer(t);
  const { url, seen } = await startRelay(t, server.url, faults);
  const clock = hurriedClock(server.clock.now);
  const client = await server.enroll({ url, clock, retries: 3, ...options });
  return { server, seen, client, notes: client.project(projectKey), other: server.root.project(projectKey) };
}

async function rename({ root }, renamedFrom, filePath) {
  const { content, sha256 } = (await root.sync.getFile({ projectKey, filePath: renamedFrom })).file;
  await noteOf(root, filePath).push(content, sha256, { renamedFrom });
}

const pathsOf = (items) => items.map(({ path }) => path);

test("set replaces, append adds and remove deletes, and every result is plain data", async (t) => {
  const server = await startServer(t);
  const notes = server.root.project(projectKey, { sourceEnv: "bot" });
  const results = [
    await notes.set("build.md", "Build: red\n"),
    await notes.set("build.md", "Build: green"),
    await notes.append("build.md", "Deployed.\n"),
    await notes.update("gone.md", (text) => `${text}green\n`),
    await notes.remove("gone.md"),
    await notes.remove("never.md"),
  ];
  t.is(await notes.read("build.md"), "Build: green\nDeployed.\n");
  for (const path of ["gone.md", "never.md", "unheard-of.md"]) t.is(await notes.read(path), undefined);

  const [list, found, history] = [
    await notes.list(),
    await notes.search("green"),
    await notes.history("build.md"),
  ];
  t.like(list, [{ path: "build.md", sizeBytes: 23, sourceEnv: "bot", clash: false }]);
  t.is(list.length, 1);
  t.deepEqual(found, [{ path: "build.md", lines: [{ number: 1, text: "Build: green" }] }]);
  t.is(await notes.readVersion(history.at(-1).id), "Build: red\n");

  const json = JSON.stringify([results, list, found, history]);
  t.deepEqual(JSON.parse(json), [results, list, found, history]);
  t.notRegex(json, /\$typeName/);
});

for (const protocol of ["connect", "grpc"]) {
  test(`a text comes back byte for byte, on ${protocol}`, async (t) => {
    const notes = (await (await startServer(t)).enroll({ protocol })).project(projectKey);
    for (const text of ["\ufeff# Café\r\n\r\nline\r\n", "e\u0301 🏺 no newline", "\ufeff", ""]) {
      await notes.set("é.md", text);
      t.is(await notes.read("é.md"), text);
      await notes.update("é.md", (old) => `${old}!`);
      t.is(await notes.read("é.md"), `${text}!`);
    }
  });
}

test("lists page by themselves, and keep to their project", async (t) => {
  const { server, notes } = await start(t);
  const paths = Array.from({ length: 1001 }, (_, n) => `${1000 + n}.md`);
  for (const part of [paths.slice(0, 1000), paths.slice(1000)]) {
    const files = part.map((filePath) => ({ filePath, content: "kiln\n" }));
    await server.root.sync.batchPush({ projectKey, files });
  }
  await server.root.project("other").set("other.md", "kiln\n");
  const files = paths
    .slice(1)
    .map((content) => ({ filePath: paths[0], content: `kiln ${content}`, replace: true }));
  await server.root.sync.batchPush({ projectKey, files });

  t.deepEqual(pathsOf(await notes.list()), paths);
  t.deepEqual(pathsOf(await notes.search("kiln")).sort(), paths);
  t.is((await notes.history(paths[0])).length, 1001);
});

test("twenty programs that count and append at once lose nothing and double nothing", async (t) => {
  const server = await startServer(t, { clock: systemClock });
  const names = Array.from({ length: 20 }, (_, n) => `program ${n + 10}`);
  await Promise.all(
    names.map(async (name) => {
      const notes = server.client({ token: server.token }).project(projectKey);
      await notes.update("count.md", async (text) => `${Number(text) + 1}`);
      await notes.append("log.md", `${name} appended\n`);
      await notes.update("log.md", (text) => `${text}${name} updated\n`);
    }),
  );
  const notes = server.root.project(projectKey);
  t.is(await notes.read("count.md"), "20");
  t.deepEqual(
    (await notes.read("log.md")).trimEnd().split("\n").sort(),
    names.flatMap((name) => [`${name} appended`, `${name} updated`]),
  );
});

test("an update or an append whose answer was lost is applied once", async (t) => {
  const meanwhile = () => other.append("note.md", "other\n");
  const { notes, other, seen } = await start(t, [
    pass,
    loseAnswer(meanwhile),
    pass,
    pass,
    loseAnswer(meanwhile),
  ]);
  await notes.update("note.md", (text) => `${text}updated\n`);
  await notes.append("note.md", "appended\n");
  t.is(await other.read("note.md"), "updated\nother\nappended\nother\n");
  t.is(seen.length, 6);
});

const RACES = {
  changed: [({ other }) => other.set("a.md", "new\n"), "a.md", "new\nmine\n"],
  deleted: [({ other }) => other.remove("a.md"), "a.md", "mine\n"],
  renamed: [({ server }) => rename(server, "a.md", "b.md"), "b.md", "old\nmine\n"],
};
for (const [name, [race, path, text]] of Object.entries(RACES)) {
  test(`an update starts again if its note is ${name} meanwhile`, async (t) => {
    const setup = await start(t);
    await setup.other.set("a.md", "old\n");
    let raced;
    const written = await setup.notes.update("a.md", async (old) => {
      raced ??= race(setup);
      await raced;
      return `${old}mine\n`;
    });
    t.deepEqual(written, { path, text });
    t.deepEqual(pathsOf(await setup.other.list()), [path]);
    t.is(await setup.other.read(path), text);
  });
}

test("the path that a note was renamed from is as empty to an update as it is to a read", async (t) => {
  const { server, notes } = await start(t);
  await notes.set("a.md", "one\n");
  await rename(server, "a.md", "b.md");
  t.deepEqual(await notes.update("a.md", (text) => text || "fresh\n"), { path: "a.md", text: "fresh\n" });
  t.is(await notes.read("b.md"), "one\n");
});

test("an edit that keeps losing to appends still sees them all, and doubles no line", async (t) => {
  const { notes, other } = await start(t);
  const appends = ["1\n", "2\n", "3\n", "4\n", "wanted\n"];
  const { text } = await notes.update("a.md", async (text) => {
    if (appends.length > 0) await other.append("a.md", appends.shift());
    return text.includes("wanted") ? text : `${text}wanted\n`;
  });
  t.is(text, "1\n2\n3\n4\nwanted\n");
});

test("an update keeps a clash that it leaves, and settles one that it removes", async (t) => {
  const { server, notes } = await start(t);
  const note = noteOf(server.root);
  const { sha256 } = await note.push("Port: 80\n");
  for (const port of [81, 82]) await note.push(`Port: ${port}\n`, sha256);
  const flagged = await note.read();

  await notes.update("note.md", (text) => `${text}More.\n`);
  t.is(await note.read(), `${flagged}More.\n`);
  t.like(await notes.list(), [{ clash: true }]);
  await notes.update("note.md", () => "Port: 82\n");
  t.like(await notes.list(), [{ clash: false }]);
});

test("an edit that changes nothing, fails or returns no text writes nothing", async (t) => {
  const { notes } = await start(t);
  await notes.set("a.md", "kept\n");
  for (const path of ["a.md", "missing.md"]) await notes.update(path, (text) => text);
  await t.throwsAsync(
    notes.update("a.md", () => Promise.reject(new Error("mine"))),
    { message: "mine" },
  );
  for (const result of [undefined, 7, "\ud83d"])
    await refused(
      t,
      notes.update("a.md", () => result),
      "invalid_argument",
    );

  const stop = new AbortController();
  await refused(
    t,
    notes.update("a.md", () => `${stop.abort()}`, stop),
    "cancelled",
  );
  t.is((await notes.history("a.md")).length, 1);
  t.deepEqual(pathsOf(await notes.list()), ["a.md"]);
});

test("an update that can never win says so, and writes nothing", async (t) => {
  const { notes, other } = await start(t);
  let rounds = 0;
  async function lose() {
    // It looks like an append, but may depend on what the note held.
    await other.update("a.md", (text) => `${text}${++rounds}\n`);
    return "mine";
  }
  t.regex((await refused(t, notes.update("a.md", lose), "stale_base")).message, /nothing was written/);
  t.regex(await other.read("a.md"), /^(\d+\n){200}$/);
});

test("an empty name is refused, and never taken to mean everything", async (t) => {
  const { client, notes, seen } = await start(t);
  for (const key of ["", undefined])
    t.like(
      t.throws(() => client.project(key)),
      { reason: "invalid_argument" },
    );
  for (const call of [
    () => notes.history(""),
    () => notes.read(),
    () => notes.set("a.md"),
    () => notes.readVersion("x"),
  ])
    await refused(t, call(), "invalid_argument");
  t.deepEqual(seen, []);
});

test("a server that would ignore replace and append is sent neither, until it is upgraded", async (t) => {
  const withoutCapabilities = answerWith(200, { "content-type": "application/proto" });
  const { notes, other } = await start(t, [withoutCapabilities, withoutCapabilities]);
  for (const write of [notes.set, notes.append])
    t.regex((await refused(t, write("a.md", "text\n"), "server_outdated")).message, /upgrade the server/);
  t.deepEqual(await other.list(), []);
  await notes.set("a.md", "text\n");
});

test("the command and the hook do not carry the project API", (t) => {
  const mark = "make the edit quicker";
  t.true(readFileSync("dist/src/sdk/update.js", "utf8").includes(mark));
  for (const name of readdirSync("dist/bin"))
    t.false(readFileSync(`dist/bin/${name}`, "utf8").includes(mark), name);
});

test("every write is credited to the project's session, or else the client's", async (t) => {
  const server = await startServer(t);
  const recall = server.client({ token: server.token }, { session: "usual" });
  const notes = recall.project("acme/app", { session: "run-1" });
  await recall.project("acme/app").set("a.md", "one\n");
  await notes.append("a.md", "two\n");
  await notes.update("a.md", (text) => `${text}three\n`);
  await notes.remove("a.md");
  t.deepEqual(
    (await notes.history("a.md")).map(({ session }) => session),
    ["run-1", "run-1", "run-1", "usual"],
  );
  await recall.sync.undoSession({ session: "run-1" });
  t.is(await notes.read("a.md"), "one\n");
});
