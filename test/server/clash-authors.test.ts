import test from "ava";
import { markClash } from "../../src/merge/clash.js";
import { isoTime } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { hashed } from "../../src/store/contents.js";
import { setFile } from "../../src/store/files.js";
import { HOST } from "../../src/store/transaction.js";
import { noteOf, projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";

const BASE = "---\ndescription: first\n---\n# Staging\nport: 80\n\n# Production\nport: 443\nretries: 2\n";

async function start(t, base = BASE) {
  const server = await startServer(t);
  const note = noteOf(server.root);
  await note.push(base, undefined, { sourceEnv: "origin" });
  return {
    server,
    note,
    /** A machine changes some words of the first text, or of the one given. */
    edit: (sourceEnv, from, to, text = base) =>
      note.push(text.replace(from, to), sha256(text), { sourceEnv }),
    authors: async (ref = note.ref) => namesIn((await server.root.sync.getFile(ref)).file),
  };
}

const namesIn = ({ clashes }) =>
  clashes.map(({ stored, incoming }) => `${stored.sourceEnv}/${incoming.sourceEnv}`);

test("every answer says who wrote each side of a clash, and when", async (t) => {
  const { server, note, edit } = await start(t);
  const { updatedAt } = await edit("a", "port: 80", "port: 81");
  await server.advance(60_000);
  const { clashes } = await edit("b", "port: 80", "port: 82");
  t.like(clashes, [
    {
      stored: { sourceEnv: "a", createdAt: updatedAt },
      incoming: { sourceEnv: "b", createdAt: isoTime(server.clock.now()) },
    },
  ]);
  const { sync } = server.root;
  const { results } = await sync.batchPush({
    projectKey,
    files: [{ ...note.ref, content: "End\n", append: true }],
  });
  const { projects } = await sync.listChanges({ projects: [{ projectKey }] });
  for (const answer of [results[0], projects[0].files[0], (await sync.pull({ projectKey })).files[0]])
    t.deepEqual(answer.clashes, clashes);
});

for (const [name, base] of Object.entries({
  LF: BASE,
  "CRLF and a BOM": `\uFEFF${BASE.replaceAll("\n", "\r\n")}`,
})) {
  test(`clashes from different merges keep their authors through many later versions, with ${name}`, async (t) => {
    const { note, edit, authors } = await start(t, base);
    const appendMany = async (count) => {
      for (let n = 0; n < count; n++)
        await note.push(`line ${n}`, undefined, { append: true, sourceEnv: "other" });
    };
    await edit("a", "first", "second");
    // The same line already stands under Production.
    await edit("c", "port: 80", "port: 443");
    await appendMany(70);
    await edit("b", "first", "third");
    await appendMany(40);
    await edit("d", "port: 80", "port: 82");
    await appendMany(3);
    t.deepEqual(await authors(), ["a/b", "c/d"]);
  });
}

test("authors outlast a rename and a restore, and an edit between the markers is its editor's", async (t) => {
  const { server, note, edit, authors } = await start(t);
  await edit("a", "retries: 2", "retries: 3");
  const { content } = await edit("b", "retries: 2", "retries: 5");
  await edit("settler", content, BASE, content);
  await server.root.sync.restoreFile({ ...note.ref, sourceEnv: "restorer" });
  t.deepEqual(await authors(), ["a/b"]);

  const moved = noteOf(server.root, "moved.md");
  await moved.push(content, sha256(content), { renamedFrom: "note.md", sourceEnv: "mover" });
  await edit("c", "retries: 5", "retries: 6", content);
  t.deepEqual(await authors(moved.ref), ["a/c"]);
});

test("a clash that came as a job's result names the pushes that the job merged", async (t) => {
  const { server, note, authors } = await start(t, "port: 80\n");
  // Release 1.0.0 stored a stale push as it was sent, until a worker had merged it.
  await server.context.store.write(HOST, (tx) => {
    setFile(tx, note.ref, "write", hashed("port: 81\n"), "a");
    setFile(tx, note.ref, "write", hashed("port: 82\n"), "b");
    setFile(tx, note.ref, "merge", hashed(markClash("port: 81\n", "port: 82\n")), "worker");
  });
  t.deepEqual(await authors(), ["a/b"]);
});

test("a clash that arrived whole names nobody", async (t) => {
  const { authors } = await start(t, markClash("port: 81\n", "port: 82\n"));
  t.deepEqual(await authors(), ["/"]);
});

test("a third machine is named for its own text, and the first two for theirs", async (t) => {
  const { edit, authors } = await start(t);
  for (const name of "abc") await edit(name, "port: 80", `port: ${name}`);
  t.deepEqual(await authors(), ["a/b", "/c"]);
});

test("a large note's clash has its authors, unless the note is more than the search may read", async (t) => {
  const lines = (count) => Array.from({ length: count }, (_, at) => `Step ${at} of the release.\n`).join("");
  for (const [count, expected] of [
    [5000, ["a/b"]],
    [100_000, []],
  ]) {
    const base = BASE + lines(count);
    const { edit, authors } = await start(t, base);
    await edit("a", "retries: 2", "retries: 3", base);
    t.true((await edit("b", "retries: 2", "retries: 5", base)).clash);
    t.deepEqual(await authors(), expected);
  }
});

test("a few dozen notes with clashes are one page, and more are cut at the same note every time", async (t) => {
  const { sync } = (await startServer(t)).root;
  async function addClashes(from, to) {
    const paths = Array.from({ length: to - from }, (_, at) => `${from + at}.md`);
    for (const content of [BASE, BASE.replace("80", "81"), BASE.replace("80", "82")]) {
      const files = paths.map((filePath) => ({ filePath, content, baseSha256: sha256(BASE) }));
      await sync.batchPush({ projectKey, files, sourceEnv: "a" });
    }
  }
  await addClashes(0, 30);
  t.false((await sync.pull({ projectKey })).hasMore);

  await addClashes(30, 60);
  const [first, again] = [await sync.pull({ projectKey }), await sync.pull({ projectKey })];
  t.deepEqual([first.hasMore, first.cursor], [true, again.cursor]);
  const files = [...first.files, ...(await sync.pull({ projectKey, cursor: first.cursor })).files];
  t.deepEqual(files.map(namesIn), Array(60).fill(["a/a"]));
});
