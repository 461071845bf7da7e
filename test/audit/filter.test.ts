import test from "ava";
import Database from "better-sqlite3";
import fc from "fast-check";
import { isoTime, MINUTE_MS, SECOND_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { SERVER } from "../../src/store/transaction.js";
import { problemsOf } from "../support/check.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { addMember } from "../support/people.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

/** Every page of a filter's answer. */
async function find(server, filter) {
  const found = [];
  for (let pageToken = ""; ; ) {
    const page = await server.root.audit.findEntries({ pageSize: 1000, ...filter, pageToken });
    found.push(...page.entries);
    pageToken = page.nextPageToken;
    if (!pageToken) return found;
  }
}

const seqsOf = async (server, filter) => (await find(server, filter)).map(({ seq }) => Number(seq));

/** What matches, oldest first, as "action project path". */
const storyOf = async (server, filter) =>
  (await find(server, filter)).reverse().map(({ leaf }) => {
    const { action, subject } = JSON.parse(leaf);
    return [action, subject.project_key, subject.file_path].filter(Boolean).join(" ");
  });

/** Adds leaves that no test asks about, and lets the index reach them. */
async function pad(server, count, projectOf = () => "padding") {
  await server.context.store.write(SERVER, (tx) => {
    for (let n = 0; n < count; n++)
      tx.record({ action: "pull", subject: { project_key: projectOf(n) } }, { actor: { kind: "operator" } });
  });
  await server.advance(SECOND_MS);
}

/** Asserts an answer before the index has the leaves, and after. */
async function alwaysIs(t, server, check) {
  await check();
  await pad(server, 1000);
  t.true(server.context.store.db.value("SELECT leaves FROM log_index_size") >= 1000);
  await check();
}

const rename = (server, from, to, text) =>
  noteOf(server.root, to).push(text, sha256(text), { renamedFrom: from });

test("any combination of filters finds what reading the whole log finds", async (t) => {
  const server = await startServer(t);
  const devices = [await server.enroll({ name: "laptop" }), await server.enroll({ name: "laptop two" })];
  const projects = ["acme/app", "acme/app2", "ACME/app", 'a" OR "b*'];
  const paths = ["a.md", "é/a.md", "a b.md"];
  const started = server.clock.now();
  for (let round = 0; round < 25; round++) {
    const files = Array.from({ length: 90 }, (_, n) => ({
      filePath: n < 2 ? paths[(round + n) % 3] : `${n}.md`,
      ...(round % 5 === 4 ? { deleted: true } : { content: `${round}\n`, replace: true }),
    }));
    await devices[round % 2].sync.batchPush({ projectKey: projects[round % 4], files });
    await devices[round % 2].sync.pull({ projectKey: projects[round % 3] });
    await server.advance(MINUTE_MS);
  }

  const leaves = server.leaves().reverse();
  const maybe = (...values) => fc.constantFrom(undefined, ...values);
  const time = fc.option(
    fc.integer({ min: -1, max: 26 }).map((minute) => isoTime(started + minute * MINUTE_MS)),
    { nil: undefined, freq: 2 },
  );
  const filters = fc.record({
    device: maybe("laptop", "laptop two", "nobody"),
    projectKey: maybe(...projects, "acme"),
    filePath: maybe(...paths),
    actions: fc.subarray(["push", "delete", "pull", "approve"]),
    since: time,
    until: time,
    pageSize: fc.constantFrom(97, 1000),
  });
  let found = 0;
  await fc.assert(
    fc.asyncProperty(filters, async (filter) => {
      const { device, projectKey, filePath, actions, since, until } = filter;
      const expected = leaves.filter(
        ({ at, action, actor, subject }) =>
          (!device || actor.name === device || subject.name === device) &&
          (!projectKey || subject.project_key === projectKey) &&
          (!filePath || subject.file_path === filePath) &&
          (actions.length === 0 || actions.includes(action)) &&
          at >= (since ?? at) &&
          at <= (until ?? at),
      );
      found += expected.length;
      return String(await seqsOf(server, filter)) === String(expected.map(({ seq }) => seq));
    }),
    { seed: 1, numRuns: 200 },
  );
  t.true(found > 1000);
});

test("matches are found on both sides of each of the index's borders", async (t) => {
  const server = await startServer(t, { check: false });
  const first = server.context.store.tree.size;
  const wanted = [129_001, 129_000, 128_999, 128_000, 127_999, 1000, 999];
  await pad(server, 129_100, (n) => (wanted.includes(first + n) ? "rare" : "common"));
  t.deepEqual(await seqsOf(server, { projectKey: "rare", pageSize: 2 }), wanted);
  const common = await seqsOf(server, { projectKey: "common", start: 127_000n, end: 129_050n });
  t.is(new Set(common).size, 2045);
});

test("a note is followed through its renames, and not mistaken for one that had its name", async (t) => {
  const server = await startServer(t);
  await noteOf(server.root, "a.md").push("first\n");
  await rename(server, "a.md", "other.md", "first\n");
  await noteOf(server.root, "a.md").push("second\n");
  await rename(server, "a.md", "b.md", "second\n");
  await rename(server, "b.md", "c.md", "second\n");
  await noteOf(server.root, "a.md").push("third\n");
  await noteOf(server.root, "c.md").push("second, edited\n", sha256("second\n"));

  const second = ["push a", "delete a", "push b", "delete b", "push c", "push c"];
  const story = async (filter) =>
    (await storyOf(server, filter)).map((line) => line.replace(/ acme\/app|\.md/g, ""));
  await alwaysIs(t, server, async () => {
    t.deepEqual(await story({ projectKey, filePath: "c.md" }), second);
    t.deepEqual(await story({ filePath: "b.md" }), second);
    t.deepEqual(await story({ filePath: "c.md", actions: ["delete"] }), ["delete a", "delete b"]);
    t.deepEqual(await story({ filePath: "a.md" }), ["push a", "delete a", "push a", "delete a", "push a"]);
  });
});

test("a note is followed to its project's new key, and each entry leads to the version that it made", async (t) => {
  const server = await startServer(t);
  for (let n = 0; n < 9; n++) await noteOf(server.root, "a.md").push(`${n}\n`, undefined, { replace: true });
  await rename(server, "a.md", "b.md", "8\n");
  await hostOf(t, server).succeeds("admin", "rename", projectKey, "acme/new", "--yes");

  const moved = { projectKey: "acme/new", filePath: "b.md" };
  const entries = await find(server, moved);
  t.deepEqual(await find(server, { projectKey, filePath: "a.md" }), entries);
  for (const entry of entries) t.like(entry, moved);
  const texts = [];
  for (const { versionId } of entries.slice(-9).reverse())
    texts.push((await server.root.sync.getVersion({ ...moved, versionId })).content);
  t.is(texts.join(""), "0\n1\n2\n3\n4\n5\n6\n7\n8\n");
});

test("a device is found by its name or id, also where a leaf has only the id", async (t) => {
  const server = await startServer(t);
  const laptop = await server.enroll({ name: "Zoë" });
  await noteOf(laptop).push("one\n");
  await noteOf(server.root).push("two\n");
  await server.root.enrollment.setLimits({ id: laptop.id, limits: { readOnly: true } });
  await alwaysIs(t, server, async () => {
    for (const device of [laptop.id, "Zoë", "Zoë".normalize("NFD")])
      t.deepEqual(await storyOf(server, { device }), ["approve", "push acme/app note.md", "limits_set"]);
  });
});

test("leaves are found by their session, and by the member that they are by or about", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana", { team: ["acme/*"] });
  await ana.sync.push({ projectKey: "team:acme/app", filePath: "a.md", content: "a\n", session: "first" });
  await noteOf(server.root).push("b\n", undefined, { session: "first too" });
  await alwaysIs(t, server, async () => {
    const pushed = "push team:acme/app a.md";
    t.deepEqual(await storyOf(server, { session: "first" }), [pushed]);
    t.deepEqual(await storyOf(server, { session: "first t" }), ["push acme/app note.md"]);
    await refused(t, server.root.audit.findEntries({ session: "fir" }), "invalid_argument");
    t.deepEqual(await storyOf(server, { person: "ana" }), ["person_invite", "person_join", pushed]);
  });
});

test("an entry does not lead into a member's space", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana");
  await ana.sync.push({ projectKey: ana.key("app"), filePath: "a.md", content: "a\n" });
  t.like(await find(server, { filePath: "a.md" }), [{ projectKey: "", filePath: "", versionId: undefined }]);
});

test("a filter that cannot be met as written is refused", async (t) => {
  const { root } = await startServer(t);
  for (const filter of [
    { actions: ["psuh"] },
    { since: "yesterday" },
    { until: "2027-02-30T00:00:00Z" },
    { pageToken: "x" },
    { pageSize: 1001 },
    { device: "x".repeat(5000) },
  ])
    await refused(t, root.audit.findEntries(filter), "invalid_argument");
});

test("a changed index adds no leaf to an answer, and the check finds it", async (t) => {
  const server = await startServer(t, { check: false });
  await pad(server, 1000);
  const db = new Database(server.dbPath);
  const term = (fact) => `0x${sha256(fact).slice(0, 8)}`;
  t.deepEqual(await problemsOf(server.dbPath), []);
  db.exec(`INSERT INTO log_index (log_index, rowid, facts) VALUES ('delete', 7, '${term("project padding")}');
    INSERT INTO log_index (rowid, facts) VALUES (7, '${term("project other")}')`).close();
  t.deepEqual(await seqsOf(server, { projectKey: "other" }), []);
  t.regex(String(await problemsOf(server.dbPath)), /index differs from the log/);
});
