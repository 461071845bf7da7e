import test from "ava";
import Database from "better-sqlite3";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { MAX_CHAIN_DELTAS } from "../../src/store/deltas.js";
import { packHistory } from "../../src/store/pack.js";
import { problemsOf } from "../support/check.js";
import { hostOf } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

/** Versions of a note that differ in one line each, with what a careless decoder would change. */
function textsOf(name, count, lineCount = 40) {
  const lines = Array.from({ length: lineCount }, (_, n) => `${sha256(name + n)} café\0 🙂\r\n`);
  return Array.from({ length: count }, (_, n) => {
    lines[n % lineCount] = `edit ${n}\n`;
    return `\uFEFF${lines.join("")}`;
  });
}

async function setup(t, options = {}) {
  const server = await startServer(t, options);
  const { sync } = server.root;
  const db = () => server.context.store.db;
  return {
    server,
    host: hostOf(t, server),
    pack: (options) => packHistory(server.context.store, options),
    whole: () => db().values("SELECT sha256 FROM contents ORDER BY 1"),

    async write(filePath, texts, key = projectKey) {
      let base = await sync.getFile({ projectKey: key, filePath }).then(
        ({ file }) => file.sha256,
        () => undefined,
      );
      for (const content of texts) {
        base = (await sync.push({ projectKey: key, filePath, content, baseSha256: base })).sha256;
      }
    },

    /** The texts of a note's versions, oldest first. */
    async history(filePath, key = projectKey) {
      const { versions } = await sync.listVersions({ projectKey: key, filePath, pageSize: 1000 });
      const texts = [];
      for (const { id } of versions)
        texts.unshift((await sync.getVersion({ projectKey: key, versionId: id })).content);
      return texts;
    },

    /** The hashes that reading a text goes through, after its own. */
    chainOf(text) {
      const chain = [];
      const baseOf = (hash) =>
        db().value(
          "SELECT lower(hex(base)) FROM deltas WHERE sha256 = unhex(?) AND ? NOT IN (SELECT sha256 FROM contents)",
          ...[hash, hash],
        );
      for (let hash = baseOf(sha256(text)); hash; hash = baseOf(hash)) chain.push(hash);
      return chain;
    },
  };
}

test("the server packs old texts by itself, keeps the current one whole, and gives the disk back", async (t) => {
  const { server, write, history, whole } = await setup(t);
  const pages = () => server.context.store.db.value("PRAGMA page_count");
  const texts = textsOf("a", 30, 400);
  await write("a.md", texts);
  const before = pages();
  await server.advance(MINUTE_MS);
  t.deepEqual(whole(), [sha256(texts.at(-1))]);
  t.true(pages() < before / 2);
  t.deepEqual(await history("a.md"), texts);
});

test("a current text that was compressed is still pulled, searched, added to and checked", async (t) => {
  const { server, host } = await setup(t, { check: false });
  const [note, [text]] = [noteOf(server.root), textsOf("a", 1)];
  await note.push(text);
  await host.json("pack");
  t.is(server.context.store.db.value("SELECT typeof(content) FROM contents"), "blob");
  t.is((await server.root.sync.pull({ projectKey })).files[0].content, text);
  t.is((await server.root.sync.search({ text: "edit" })).matches.length, 1);
  await note.push("added\n", undefined, { append: true });
  t.true((await note.read()).startsWith(text));
  t.deepEqual(await problemsOf(server.dbPath), []);

  new Database(server.dbPath).exec("UPDATE contents SET content = x'ffff' WHERE rowid = 1").close();
  t.regex((await problemsOf(server.dbPath))[0], /note.md has a text that was altered/);
});

test("chains stay bounded, however the history is packed and though old texts come back", async (t) => {
  const { write, history, pack, chainOf } = await setup(t);
  const texts = textsOf("a", 260);
  const rounds = [
    texts.slice(0, 90),
    [texts[80]],
    texts.slice(90, 150),
    [texts[3], texts[149]],
    texts.slice(150),
  ];
  for (const round of rounds) {
    await write("a.md", round);
    await pack();
  }
  t.deepEqual(await history("a.md"), rounds.flat());
  t.is(Math.max(...texts.map((text) => chainOf(text).length)), MAX_CHAIN_DELTAS);
});

test("the larger a note, the shorter its chains", async (t) => {
  const { write, history, pack, chainOf } = await setup(t);
  const texts = textsOf("a", 9, 62_000);
  await write("a.md", texts);
  await pack();
  t.is(chainOf(texts[0]).length, 6);
  t.true((await history("a.md")).every((text, n) => text === texts[n]));
});

test("a note that keeps returning to one text is still stored as deltas", async (t) => {
  const { write, pack, chainOf } = await setup(t);
  const [usual, ...others] = textsOf("a", 20);
  await write(
    "a.md",
    others.flatMap((text) => [usual, text]),
  );
  await pack();
  for (const text of [usual, ...others.slice(0, -1)]) t.not(chainOf(text).length, 0);
});

test("a merge finds a packed base, and a packed version can be restored", async (t) => {
  const { server, write, pack, whole } = await setup(t);
  const [note, texts] = [noteOf(server.root), textsOf("a", 10)];
  await write("note.md", texts);
  await pack();
  await note.push(`${texts[2]}added\n`, sha256(texts[2]));
  t.is(await note.read(), `${texts[9]}added\n`);

  await pack();
  const { versions } = await server.root.sync.listVersions(note.ref);
  await server.root.sync.restoreFile({ ...note.ref, versionId: versions.at(-1).id });
  await pack();
  t.deepEqual(whole(), [sha256(texts[0])]);
  t.is((await server.root.sync.pull({ projectKey })).files[0].content, texts[0]);
});

test("no chain leaves its note, and a text stays whole while any note has it", async (t) => {
  const { host, write, history, pack, whole, chainOf } = await setup(t);
  const all = textsOf("a", 12);
  const [ours, theirs] = [all.slice(0, 8), [all[9], all[3], all[10], all[5]]];
  await write("a.md", ours);
  await pack();
  await write("b.md", theirs, "acme/other");
  await pack();
  t.deepEqual(whole(), [all[7], all[5]].map((text) => sha256(text)).sort());
  for (const texts of [ours, theirs]) {
    const hashes = texts.map((text) => sha256(text));
    t.deepEqual(
      texts.flatMap(chainOf).filter((hash) => !hashes.includes(hash)),
      [],
    );
  }
  await host.json("admin", "remove", projectKey, "--yes");
  t.deepEqual(await history("b.md", "acme/other"), theirs);
});

test("a packed project can be renamed, removed and restored, and another keeps the text that they share", async (t) => {
  const { server, host, write, history, pack } = await setup(t);
  const texts = textsOf("a", 8);
  await write("a.md", texts);
  await pack();
  await write("b.md", [texts[2], "other\n"], "acme/other");
  await host.json("admin", "rename", projectKey, "acme/shop", "--yes");
  const { backup } = await host.json("admin", "remove", "acme/shop", "--yes");
  t.is(server.context.store.db.value("SELECT count(*) FROM deltas"), 0);
  t.deepEqual(await history("b.md", "acme/other"), [texts[2], "other\n"]);

  await host.json("admin", "restore", "acme/shop", backup, "--yes");
  t.is((await host.json("pack")).packed, 7);
  t.deepEqual(await history("a.md", "acme/shop"), [...texts, texts[7]]);
});

test("a text that is written again while it is being packed stays whole", async (t) => {
  const { server, write, pack, whole } = await setup(t);
  const [note, texts] = [noteOf(server.root), textsOf("a", 3)];
  await write("note.md", texts);
  // The packer reads its first step at once, and its commit is the store's next write.
  const { store } = server.context;
  const packing = pack();
  store.write = async (...args) => {
    delete store.write;
    await note.push(texts[0], sha256(texts[2]));
    return store.write(...args);
  };
  await packing;
  t.true(whole().includes(sha256(texts[0])));
  t.is((await server.root.sync.pull({ projectKey })).files[0].content, texts[0]);
});

test("a packer that is killed loses nothing, and two at once finish its work", async (t) => {
  const { server, host, write, history, pack, whole } = await setup(t);
  const texts = textsOf("a", 300, 300);
  await write("a.md", texts);
  const { child, ended } = host.start("pack");
  while (whole().length === texts.length && child.exitCode === null) await new Promise(setImmediate);
  child.kill("SIGKILL");
  await ended;
  t.true(whole().length > 1);
  t.deepEqual(await problemsOf(server.dbPath), []);

  await Promise.all([pack(), pack()]);
  t.is(whole().length, 1);
  t.deepEqual(await history("a.md"), texts);
});

for (const [damage, change] of Object.entries({
  "another delta's bytes": "bytes = (SELECT bytes FROM deltas WHERE rowid = 1)",
  "bytes that do not inflate": "bytes = x'ffff'",
  "a base that is missing": "base = x'00'",
  "itself as its base": "base = sha256",
})) {
  test(`a delta with ${damage} is named by the check, and never read as a text`, async (t) => {
    const { server, write, history, pack } = await setup(t, { check: false });
    const texts = textsOf("a", 6);
    await write("a.md", texts);
    await pack();
    new Database(server.dbPath).exec(`UPDATE deltas SET ${change} WHERE rowid = 3`).close();
    t.true(
      (await problemsOf(server.dbPath)).includes(
        `${projectKey}: note a.md has a text that was altered (${sha256(texts[2])})`,
      ),
    );
    await refused(t, history("a.md"), "internal");
  });
}
