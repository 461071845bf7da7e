import test from "ava";
import { sha256 } from "../../src/protocol/sha256.js";
import { createDevice, syncAll, syncedPair } from "../support/device.js";
import { noteOf } from "../support/notes.js";
import { startServer } from "../support/server.js";

test("links that two devices append to the index are both there, once each", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "MEMORY.md": "- [Kiln](kiln.md)\n" });
  a.append("MEMORY.md", "- [Clay](clay.md)\n");
  b.append("MEMORY.md", "- [Glaze](glaze.md)\n");
  await a.sync();
  t.like(await b.sync(), { sent: ["MEMORY.md"], merged: ["MEMORY.md"], received: ["MEMORY.md"] });
  await a.sync();
  t.is(a.read("MEMORY.md"), "- [Kiln](kiln.md)\n- [Clay](clay.md)\n- [Glaze](glaze.md)\n");
  t.deepEqual(b.notes(), a.notes());
});

test("a clash keeps both texts, is reported, and then stops changing", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "kiln.md": "Hold for 3 minutes.\n" });
  a.write("kiln.md", "Hold for 5 minutes.\n");
  b.write("kiln.md", "Hold for 7 minutes.\n");
  await syncAll(a, b, a);
  const clashed = a.read("kiln.md");
  t.regex(clashed, /Hold for 5 minutes.\n.*\nHold for 7 minutes./);
  for (const device of [b, a, b, a, b]) {
    t.like(await device.sync(), { clashes: [{ path: "kiln.md" }], sent: [], received: [] });
    t.is(device.read("kiln.md"), clashed);
  }
  a.write("kiln.md", "Hold for 6 minutes.\n");
  t.deepEqual((await a.sync()).clashes, []);
});

test("a note arrives byte for byte", async (t) => {
  const notes = {
    "odd.md": '---\ncolour: "#fff" # why\nunknown: [1,   2]\n---\nabove\n---\nbelow',
    "deep/er/windows.md": "\uFEFFcafé\r\nno final newline",
    "empty.md": "",
  };
  const [, b] = await syncedPair(await startServer(t), notes);
  t.deepEqual(b.notes(), notes);
});

test("only .md files without dot-names sync, in either direction", async (t) => {
  const server = await startServer(t);
  await noteOf(server.root, ".git/hooks/x.md").push("from the server");
  await noteOf(server.root, "run.sh").push("from the server");
  const [a, b] = await syncedPair(server, { "a.md": "a", "b.txt": "b", ".c.md": "c", ".d/e.md": "e" });
  t.deepEqual(b.notes(), { "a.md": "a" });
  t.is(Object.keys(a.notes()).length, 4);
});

test("an index that Claude Code generates during the first pull loses no line and lists no note twice", async (t) => {
  const server = await startServer(t);
  await noteOf(server.root, "MEMORY.md").push("- [Kiln](kiln.md) — firing\n- [Clay](clay.md) — bodies\n");
  const late = createDevice(server);
  late.write("kiln.md", "Kiln\n");
  late.write("own.md", "Own\n");
  await late.sync({
    around(step, proceed) {
      if (step === "stage") late.write("MEMORY.md", "- [kiln](kiln.md) — firing\n- [own](own.md) — mine\n");
      return proceed();
    },
  });
  await late.sync();
  t.deepEqual(
    late
      .read("MEMORY.md")
      .match(/\w+\.md/g)
      .sort(),
    ["clay.md", "kiln.md", "own.md"],
  );
  t.regex(late.read("MEMORY.md"), /\[Clay\]\(clay.md\) — bodies/);
});

test("a container that lost its state brings back nothing that was removed, and keeps its unsent edit", async (t) => {
  const notes = { "list.md": "one\ntwo\n", "gone.md": "old\n", "mine.md": "start\n" };
  const [a, b] = await syncedPair(await startServer(t), notes);
  b.write("list.md", "one\n");
  b.remove("gone.md");
  await b.sync();
  a.append("mine.md", "unsent\n");
  await a.loseState();
  await syncAll(a, b);
  t.deepEqual(a.notes(), { "list.md": "one\n", "mine.md": "start\nunsent\n" });
  t.deepEqual(b.notes(), a.notes());
});

test("a device that was away for a year takes what happened, and adds its own edit", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server, { "log.md": "day 0\nkeep\n", "old.md": "old\n" });
  b.append("log.md", "from the one away\n");
  a.remove("old.md");
  for (let day = 1; day <= 40; day++) {
    a.write("log.md", `day ${day}\nkeep\n`);
    await a.sync();
  }
  await server.advance(365 * 86_400_000);
  await b.sync();
  t.deepEqual(b.notes(), { "log.md": "day 40\nkeep\nfrom the one away\n" });
});

test("a dry run says what would happen, and changes nothing", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server, { "edit.md": "1\n", "drop.md": "2\n", "theirs.md": "3\n" });
  b.write("theirs.md", "changed\n");
  await b.sync();
  a.append("edit.md", "more\n");
  a.remove("drop.md");
  const before = [a.notes(), a.store.load()];
  t.like(await a.sync({ dryRun: true }), {
    sent: ["edit.md"],
    deleted: ["drop.md"],
    received: ["theirs.md"],
  });
  t.deepEqual([a.notes(), a.store.load()], before);
  t.like(await b.sync(), { received: [], removed: [] });
});

test("sending only leaves the disk alone, and with nothing to send makes no request", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server, { "n.md": "base\n" });
  a.append("n.md", "a\n");
  await a.sync();
  for (const line of ["b1\n", "b2\n"]) {
    b.append("n.md", line);
    await b.sync({ sendOnly: true });
  }
  t.is(b.read("n.md"), "base\nb1\nb2\n");
  const leaves = server.leaves().length;
  await b.sync({ sendOnly: true });
  t.is(server.leaves().length, leaves);
  await b.sync();
  t.is(b.read("n.md"), "base\na\nb1\nb2\n");
});

test("a note that is screened out stays here and stops waiting, while the rest syncs", async (t) => {
  const [a, b] = await syncedPair(await startServer(t));
  a.write("private.md", "hush");
  a.write("public.md", "hello");
  const cause = { kind: "worded", reason: "it is private" };
  await a.sync({ screen: async (_path, content) => (content === "hush" ? cause : undefined) });
  t.like(a.pending(), { waiting: [], skipped: [{ path: "private.md", cause }] });
  await b.sync();
  t.deepEqual(b.notes(), { "public.md": "hello" });
});

test("a device that may only read keeps its edit, and still receives", async (t) => {
  const server = await startServer(t);
  const [a] = await syncedPair(server, { "one.md": "1\n", "two.md": "2\n" });
  const reader = createDevice(server, { client: (await server.enroll({ limits: { readOnly: true } })).sync });
  await reader.sync();
  reader.append("one.md", "mine\n");
  a.append("two.md", "theirs\n");
  await a.sync();
  t.like(await reader.sync(), { sent: [], received: ["two.md"], skipped: [{ path: "one.md" }] });
  t.is(reader.read("one.md"), "1\nmine\n");
});

test("more notes than fit in one call all arrive", async (t) => {
  const notes = Object.fromEntries(Array.from({ length: 1001 }, (_, at) => [`${at}.md`, `${at}`]));
  for (const name of ["x.md", "y.md"]) notes[name] = name.repeat(800_000);
  const [a, b] = await syncedPair(await startServer(t), notes);
  t.deepEqual(b.notes(), a.notes());
});

test("with a worker enrolled, both edits are on the disk as soon as the sync ends", async (t) => {
  const server = await startServer(t);
  await server.enroll({ scope: "worker" });
  const [a, b] = await syncedPair(server, { "n.md": "base\n", "clash.md": "Hold for 3 minutes.\n" });
  for (const [device, minutes] of [
    [a, 5],
    [b, 7],
  ]) {
    device.append("n.md", `${device.name}\n`);
    device.write("clash.md", `Hold for ${minutes} minutes.\n`);
  }
  await a.sync();
  t.like(await b.sync(), { merged: ["clash.md", "n.md"], clashes: [{ path: "clash.md" }] });
  t.is(b.read("n.md"), "base\na\nb\n");
  t.regex(b.read("clash.md"), /5 minutes.*7 minutes/s);
});

for (const [what, damage] of Object.entries({
  "no text": { content: undefined },
  "no text and no hash": { content: undefined, sha256: "" },
  "a text that is cut short": { content: "base\nth" },
  "an empty text": { content: "" },
  "the hash of the old text": { sha256: sha256("base\n") },
  "a text that is also called deleted": { deleted: true },
})) {
  test(`a note that arrives with ${what} is named and left alone, until it arrives whole`, async (t) => {
    const [a, b] = await syncedPair(await startServer(t), { "n.md": "base\n", "other.md": "1\n" });
    b.append("n.md", "theirs\n");
    b.append("other.md", "2\n");
    await b.sync();
    const spoil = (file) => (file.filePath === "n.md" ? { ...file, ...damage } : file);
    const around = (step, proceed) =>
      step === "pull" ? proceed().then((page) => ({ ...page, files: page.files.map(spoil) })) : proceed();

    const skipped = [{ path: "n.md", cause: { kind: "damaged" } }];
    t.like(await a.sync({ around }), { received: ["other.md"], removed: [], skipped });
    t.like(await a.sync({ around }), { received: [], removed: [], skipped });
    t.is(a.read("n.md"), "base\n");
    t.like(await a.sync(), { received: ["n.md"], skipped: [] });
    t.deepEqual(a.notes(), b.notes());
  });
}
