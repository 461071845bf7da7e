import test from "ava";
import { unfitName } from "../../src/sync/note-names.js";
import { createDevice, syncedPair } from "../support/device.js";
import { noteOf } from "../support/notes.js";
import { startServer } from "../support/server.js";

const MACOS = { rulesOfB: { ignoresCase: true } };
const WINDOWS = { rulesOfB: { ignoresCase: true, windowsNames: true } };
const [NFC, NFD] = ["caf\u00e9.md", "cafe\u0301.md"];

const pathsOf = ({ skipped }) => skipped.map(({ path }) => path).sort();

test("a rename that changes only case keeps the content on a disk that ignores case", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "Queue.md": "text\n" }, MACOS);
  a.remove("Queue.md");
  a.write("queue.md", "text\n");
  await a.sync();
  await b.sync();
  t.deepEqual(b.notes(), { "queue.md": "text\n" });
  t.like(await b.sync(), { sent: [], deleted: [], skipped: [] });
});

test("names that differ only in case all survive, and the disk that cannot hold them says so", async (t) => {
  const notes = { "API.md": "upper\n", "Docs/a.md": "a\n", "api.md": "lower\n", "docs/b.md": "b\n" };
  const [a, b] = await syncedPair(await startServer(t), notes, MACOS);
  const report = await b.sync();
  t.deepEqual(pathsOf(report), ["api.md", "docs/b.md"]);
  t.deepEqual(report.skipped[0].cause, { kind: "sameName", other: "API.md" });
  await a.sync();
  t.deepEqual(a.notes(), notes);

  a.remove("API.md");
  await a.sync();
  await b.sync();
  t.deepEqual(b.notes(), { "Docs/a.md": "a\n", "api.md": "lower\n" });
});

test("names that Windows forbids are named, and never taken for deleted", async (t) => {
  const notes = { "ab:c.md": "1", "aux.md": "2", "fine.md": "3", "why?.md": "4" };
  const [a, b] = await syncedPair(await startServer(t), notes, WINDOWS);
  t.deepEqual(pathsOf(await b.sync({ missingNotes: "delete" })), ["ab:c.md", "aux.md", "why?.md"]);
  await a.sync();
  t.deepEqual([a.notes(), b.notes()], [notes, { "fine.md": "3" }]);
});

test("a name that reads as a drive is refused by the server, named and kept", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "a:b.md": "1", "fine.md": "2" });
  t.deepEqual(pathsOf(await a.sync()), ["a:b.md"]);
  t.deepEqual([a.read("a:b.md"), b.notes()], ["1", { "fine.md": "2" }]);
});

test("two Unicode forms of a name are one note, and each disk keeps its own spelling", async (t) => {
  const server = await startServer(t);
  const [a, b] = [createDevice(server), createDevice(server)];
  a.write(NFC, "a\n");
  b.write(NFD, "b\n");
  for (const device of [a, b, a]) await device.sync();
  t.deepEqual([a.notes(), b.notes()], [{ [NFC]: "a\nb\n" }, { [NFD]: "a\nb\n" }]);
});

test("a note that the server has in another Unicode form keeps that path", async (t) => {
  const server = await startServer(t);
  const note = noteOf(server.root, NFD);
  await note.push("theirs\n");
  const device = createDevice(server);
  await device.sync();
  device.append(NFD, "mine\n");
  t.like(await device.sync(), { sent: [NFD], deleted: [] });
  t.is(await note.read(), "theirs\nmine\n");
});

test("of both forms in one directory, one syncs and the other is named", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { [NFD]: "second\n", [NFC]: "first\n" });
  t.deepEqual(pathsOf(await a.sync()), [NFD]);
  t.deepEqual(b.notes(), { [NFC]: "first\n" });
});

test("a file that is not UTF-8 or is too large is named, while the rest syncs", async (t) => {
  const notes = {
    "fine.md": "ok",
    "huge.md": "x".repeat(5 * 1024 * 1024),
    "latin.md": Buffer.from("caf\xe9", "latin1"),
    "wide.md": Buffer.from("\uFEFFhi", "utf16le"),
  };
  const [a, b] = await syncedPair(await startServer(t), notes);
  t.deepEqual(pathsOf(await a.sync()), ["huge.md", "latin.md", "wide.md"]);
  t.deepEqual(b.notes(), { "fine.md": "ok" });
});

test("a path from the server that leads out of the directory is not written", async (t) => {
  const server = await startServer(t);
  await noteOf(server.root).push("text");
  const hostile = ["../out.md", "/etc/out.md", "a/../../out.md", "a\\..\\..\\out.md", "a//b.md"];
  const listChanges = async (request) => {
    const { projects, ...answer } = await server.root.sync.listChanges(request);
    const files = hostile.map((filePath) => ({ ...projects[0].files[0], filePath }));
    return { ...answer, projects: [{ ...projects[0], files }] };
  };
  const device = createDevice(server, { client: { ...server.root.sync, listChanges } });
  t.deepEqual(pathsOf(await device.sync()), hostile.toSorted());
  t.deepEqual(device.notes(), {});
});

test("Windows' rules cover folders, reserved names and endings, and nothing more", (t) => {
  const isUnfit = (path) => unfitName(path, { ignoresCase: true, windowsNames: true }) !== undefined;
  const unfit = ["CON.md", "lpt1.x.md", "nul/a.md", "end./a.md", "end /a.md", "a\\b.md", "tab\t.md"];
  unfit.push("PROJEC~1.md", "GIT~1/a.md", "a/LONGF~12.D/b.md");
  t.deepEqual(unfit.filter(isUnfit), unfit);
  t.deepEqual(
    ["console.md", "com10.md", "auxiliary/a b.md", "long-draft~1.md", "a~b.md"].filter(isUnfit),
    [],
  );
});

test("a name that is too long for this disk is named, and nothing is fetched for it again", async (t) => {
  const server = await startServer(t);
  const long = `${"記".repeat(90)}.md`;
  await noteOf(server.root, long).push("text");
  const [a] = await syncedPair(server, { "fine.md": "ok" });
  const leaves = server.leaves().length;
  t.like(await a.sync(), { skipped: [{ path: long, cause: { kind: "longName" } }] });
  t.is(server.leaves().length, leaves);
});

test("the extension counts in any case, and a near miss is named", async (t) => {
  const notes = { "NOTES.MD": "1", "mixed.Md": "2" };
  const [a, b] = await syncedPair(await startServer(t), { ...notes, "a.markdown": "3", "b.md.txt": "4" });
  t.deepEqual(b.notes(), notes);
  t.deepEqual(pathsOf(await a.sync()), ["a.markdown", "b.md.txt"]);
});

test("another tool's conflict copies are named and do not spread, in either direction", async (t) => {
  const server = await startServer(t);
  const copies = [
    "MEMORY.sync-conflict-20260102-030405-ABCDEFG.md",
    "MEMORY (conflicted copy 2026-01-02 030405).md",
    "MEMORY (laptop's conflicted copy 2026-01-02).md",
    "MEMORY (Case Conflict).md",
    "MEMORY_conflict-20260102-030405.md",
    "MEMORY (SFConflict me@example.com 2026-01-02-03-04-05).md",
    "MEMORY_laptop_Jan-02-030405-2026_Conflict.md",
    "MEMORY_REMOTE_12345.md",
    "MEMORY-DESKTOP-AB12CD3.md",
  ];
  const notes = { "merge-conflicts.md": "1", "conflict (resolved).md": "2", "plan (2).md": "3" };
  await noteOf(server.root, `old/${copies[0]}`).push("spread earlier");
  const [a, b] = await syncedPair(server, {
    ...notes,
    ...Object.fromEntries(copies.map((name) => [name, "x"])),
  });
  t.deepEqual(b.notes(), notes);
  const { skipped } = await a.sync();
  t.deepEqual(pathsOf({ skipped }), [...copies, `old/${copies[0]}`].sort());
  t.true(skipped.every(({ cause }) => cause.kind === "conflictCopy"));
});
