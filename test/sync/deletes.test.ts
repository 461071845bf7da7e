import test from "ava";
import { numberedNotes, syncedPair } from "../support/device.js";
import { startServer } from "../support/server.js";

const removeNotes = (device, count) => {
  for (let number = 1; number <= count; number++) device.remove(`note-${number}.md`);
};

test("an emptied directory is refilled, and the server keeps every note", async (t) => {
  const notes = numberedNotes(12);
  const [a, b] = await syncedPair(await startServer(t), notes);
  a.disk.files.clear();
  t.is((await a.sync()).refilled.length, 13);
  await b.sync();
  t.deepEqual([a.notes(), b.notes()], [notes, notes]);
});

test("deleting one or two notes just works", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), numberedNotes(2));
  removeNotes(a, 2);
  a.write("MEMORY.md", "");
  t.like(await a.sync(), { deleted: ["note-1.md", "note-2.md"], held: [] });
  await b.sync();
  t.deepEqual(b.notes(), { "MEMORY.md": "" });
});

for (const [missingNotes, left] of [
  ["delete", 6],
  ["restore", 21],
]) {
  test(`deletes of most notes are held until the owner says ${missingNotes}`, async (t) => {
    const [a, b] = await syncedPair(await startServer(t), numberedNotes(20));
    removeNotes(a, 15);
    t.is((await a.sync()).held.length, 15);
    t.deepEqual((await b.sync()).removed, []);
    t.like(await a.sync({ missingNotes }), { held: [] });
    await b.sync();
    t.deepEqual([a.disk.files.size, b.disk.files.size], [left, left]);
  });
}

test("held deletes stay held when new notes make them a minority", async (t) => {
  const [a] = await syncedPair(await startServer(t), numberedNotes(4));
  removeNotes(a, 4);
  await a.sync();
  for (let number = 0; number < 10; number++) a.write(`new-${number}.md`, "new\n");
  await a.sync();
  t.like(await a.sync(), { deleted: [], held: ["note-1.md", "note-2.md", "note-3.md", "note-4.md"] });
});

test("an index that is written into a wiped directory adds its line and removes none", async (t) => {
  const notes = numberedNotes(5);
  const [a, b] = await syncedPair(await startServer(t), notes);
  a.disk.files.clear();
  a.write("MEMORY.md", "- [New](new.md)\n");
  await a.sync({ sendOnly: true });
  await b.sync();
  t.deepEqual(b.notes(), { ...notes, "MEMORY.md": `${notes["MEMORY.md"]}- [New](new.md)\n` });
});

test("a delete loses to an edit that it did not see, in either order", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), numberedNotes(4));
  b.append("note-1.md", "edit\n");
  await b.sync();
  removeNotes(a, 2);
  t.like(await a.sync(), { declined: ["note-1.md"], deleted: ["note-2.md"], received: ["note-1.md"] });
  b.append("note-2.md", "edit\n");
  await b.sync();
  await a.sync();
  t.is(a.read("note-1.md"), "The text of note-1.md\nedit\n");
  t.is(a.read("note-2.md"), "The text of note-2.md\nedit\n");
});

const LINES = ["# Notes\n", "- [A](a.md)\n", "- [Our kiln](my%20kiln.md) — cone 6\n", "- [B](b.md)\n"];
const [LISTED, UNLISTED] = [LINES.join(""), LINES.toSpliced(2, 1).join("")];

/** Two machines with a note that the first is about to delete, and that the second has edited. */
async function rivals(t, index = LISTED, folder = "") {
  const [note, indexPath] = [`${folder}my kiln.md`, `${folder}MEMORY.md`];
  const notes = { [indexPath]: index, [note]: "Cone 6\n", "a.md": "a\n", "b.md": "b\n" };
  const [a, b] = await syncedPair(await startServer(t), notes);
  b.append(note, "edit\n");
  const steps = {
    delete: () => a.remove(note),
    unlist: () => a.write(indexPath, UNLISTED),
    send: () => a.sync({ sendOnly: true }),
    sync: () => a.sync(),
    edit: () => b.sync(),
  };
  async function indexesAfter(order) {
    for (const step of order.split(" ")) await steps[step]();
    await b.sync();
    return [a.read(indexPath), b.read(indexPath)];
  }
  return { a, b, note, indexesAfter };
}

for (const order of [
  "edit delete unlist sync",
  "edit delete send unlist send sync",
  "edit unlist send delete send sync",
  "edit delete sync unlist sync",
  "delete unlist sync edit sync",
]) {
  test(`a note that outlives its delete gets its index line back: ${order}`, async (t) => {
    for (const folder of ["", "critic/"])
      t.deepEqual(await (await rivals(t, LISTED, folder)).indexesAfter(order), [LISTED, LISTED]);
  });
}

test("the line is back for other machines even if the one that deleted only ever sends", async (t) => {
  const { indexesAfter } = await rivals(t);
  t.deepEqual(await indexesAfter("edit delete send unlist send"), [UNLISTED, LISTED]);
});

test("a line that has come back can be removed for good", async (t) => {
  const { a, indexesAfter } = await rivals(t);
  await indexesAfter("edit delete unlist sync");
  // As when the owner has been told.
  await a.store.save({ ...a.store.load(), notices: [] });
  t.deepEqual(await indexesAfter("unlist sync sync"), [UNLISTED, UNLISTED]);
});

test("no line comes back for a note that had none, or for a new note under the old name", async (t) => {
  t.deepEqual(await (await rivals(t, UNLISTED)).indexesAfter("edit delete sync"), [UNLISTED, UNLISTED]);
  const { b, note, indexesAfter } = await rivals(t);
  b.write(note, "Cone 6\n");
  await indexesAfter("delete unlist sync");
  b.write(note, "Another topic\n");
  t.deepEqual(await indexesAfter("edit sync"), [UNLISTED, UNLISTED]);
});

test("a note that is deleted and made again, with the same text, comes back everywhere", async (t) => {
  const notes = numberedNotes(2);
  const [a, b] = await syncedPair(await startServer(t), notes);
  a.remove("note-1.md");
  await a.sync();
  t.deepEqual((await b.sync()).removed, ["note-1.md"]);
  a.write("note-1.md", notes["note-1.md"]);
  await a.sync();
  await b.sync();
  t.deepEqual([a.notes(), b.notes()], [notes, notes]);
});

test("what cannot be read is named, and is neither taken for deleted nor overwritten", async (t) => {
  const notes = { "locked.md": "1\n", "folder/inner.md": "2\n", "open.md": "3\n" };
  const [a, b] = await syncedPair(await startServer(t), notes);
  b.append("locked.md", "theirs\n");
  await b.sync();
  a.disk.unreadable.add("locked.md").add("folder");
  a.append("open.md", "mine\n");
  const report = await a.sync();
  t.like(report, { sent: ["open.md"], deleted: [], received: [] });
  t.deepEqual(report.skipped.map(({ path }) => path).sort(), ["folder", "locked.md"]);

  a.disk.unreadable.clear();
  t.like(await a.sync(), { received: ["locked.md"], skipped: [] });
});

test("a directory that cannot be listed stops the sync", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "n.md": "1\n" });
  a.disk.unreadable.add("");
  await t.throwsAsync(a.sync({ missingNotes: "delete" }), { message: /EACCES/ });
  t.deepEqual((await b.sync()).removed, []);
});

test("notes in a folder that is skipped from now on are not taken for deleted", async (t) => {
  const [a] = await syncedPair(await startServer(t), { "team/n.md": "1\n", "own.md": "2\n" });
  t.like(await a.sync({ skipFolders: ["team"] }), { deleted: [], held: [] });
});
