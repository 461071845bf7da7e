import test from "ava";
import { numberedNotes, syncAll, syncedPair } from "../support/device.js";
import { startServer } from "../support/server.js";

const LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
const CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n";

function changeAll(device, change) {
  for (const [path, text] of device.disk.files) device.write(path, change(text));
}

for (const [what, change] of Object.entries({
  "zero bytes": () => "",
  "white space": () => "\uFEFF\r\n",
  "NUL bytes": (text) => "\0".repeat(text.length),
  "their first part": (text) => text.slice(0, 12),
  "one error message": () => "Service unavailable\n",
  "git-lfs pointers": () => LFS,
})) {
  test(`notes that all turn into ${what} are held, and come back when the owner asks`, async (t) => {
    const notes = numberedNotes(4);
    const [a, b] = await syncedPair(await startServer(t), notes);
    changeAll(a, change);
    const { sent, damaged, skipped } = await a.sync({ sendOnly: true });
    t.deepEqual([sent, damaged.length + skipped.length], [[], 5]);
    t.like(a.pending(), { waiting: [] });
    await syncAll(a, b);
    t.deepEqual(b.notes(), notes);
    await a.sync({ missingNotes: "restore" });
    t.deepEqual(a.notes(), notes);
  });
}

test("the owner can send what looks like damage", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), numberedNotes(1));
  changeAll(a, () => "");
  t.is((await a.sync()).damaged.length, 2);
  await a.sync({ missingNotes: "delete" });
  await b.sync();
  t.deepEqual(b.notes(), { "MEMORY.md": "", "note-1.md": "" });
});

test("one emptied note, and edits of every note, pass without a question", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), numberedNotes(4));
  a.write("note-1.md", "");
  t.like(await a.sync(), { sent: ["note-1.md"] });
  let number = 0;
  changeAll(a, () => `${++number}\n`);
  await syncAll(a, b);
  t.deepEqual(b.notes(), a.notes());
});

test("a text that is written into a damaged note adds its line and removes none", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), numberedNotes(4));
  changeAll(a, () => "");
  await a.sync();
  a.write("note-1.md", "Found later\n");
  t.like(await a.sync(), { sent: ["note-1.md"], damaged: { length: 4 } });
  await b.sync();
  t.is(b.read("note-1.md"), "The text of note-1.md\nFound later\n");
});

test("an old copy that is put back over the notes is held", async (t) => {
  const notes = numberedNotes(4);
  const [a] = await syncedPair(await startServer(t), notes);
  changeAll(a, (text) => `${text}newer\n`);
  await a.sync();
  for (const [path, text] of Object.entries(notes)) a.write(path, text);
  t.like(await a.sync(), { sent: [], damaged: { length: 5, 0: { kind: "rolledBack" } } });
});

test("git's conflict markers hold one note until they are edited out, unless it only quotes them", async (t) => {
  const [a] = await syncedPair(await startServer(t), numberedNotes(4));
  a.write("note-1.md", CONFLICT);
  a.write("note-2.md", `\`\`\`\n${CONFLICT}\`\`\`\n`);
  t.like(await a.sync(), { sent: ["note-2.md"], damaged: [{ path: "note-1.md", kind: "conflicted" }] });
  a.write("note-1.md", "ours\n");
  t.like(await a.sync(), { sent: ["note-1.md"], damaged: [], merged: [] });
});

test("a folder or iCloud's placeholder in a note's place is not its delete", async (t) => {
  const [a] = await syncedPair(await startServer(t), numberedNotes(6));
  a.rename("note-1.md", ".note-1.md.icloud");
  a.rename("note-2.md", "note-2.md/.keep");
  t.like(await a.sync(), { deleted: [], skipped: { length: 2 } });
});

test("text that PowerShell appended in UTF-16 holds the note", async (t) => {
  const [a] = await syncedPair(await startServer(t), { "n.md": "one\n" });
  a.write("n.md", Buffer.concat([Buffer.from("one\n"), Buffer.from("token\r\n", "utf16le")]));
  t.like(await a.sync(), { sent: [], skipped: [{ path: "n.md", cause: { kind: "nul" } }] });
});

for (const sendOnly of [false, true]) {
  test(`confirmed deletes leave the index that the owner wrote, held by ${sendOnly ? "a hook" : "a sync"}`, async (t) => {
    const notes = numberedNotes(5);
    const [a, b] = await syncedPair(await startServer(t), {
      ...notes,
      "MEMORY.md": `# Old\n\n${notes["MEMORY.md"]}`,
    });
    for (const number of [1, 2, 3, 4]) a.remove(`note-${number}.md`);
    const index = "- [note-5.md](note-5.md)\n- [New](new.md)\n";
    a.write("MEMORY.md", index);
    t.like(await a.sync({ sendOnly }), { held: { length: 4 } });
    await a.sync({ missingNotes: "delete" });
    await b.sync();
    t.deepEqual([a.read("MEMORY.md"), b.read("MEMORY.md")], [index, index]);
  });
}

test("confirmed deletes take the index too, though it was edited while they were held", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), numberedNotes(5));
  for (const number of [1, 2, 3, 4]) a.remove(`note-${number}.md`);
  a.write("MEMORY.md", "- [note-5.md](note-5.md)\n");
  await a.sync();
  a.remove("MEMORY.md");
  t.like(await a.sync({ missingNotes: "delete" }), { declined: { length: 0 } });
  await b.sync();
  t.deepEqual([a.notes(), b.notes()].map(Object.keys), [["note-5.md"], ["note-5.md"]]);
});

/** Returns the text that a's editor still has, once b's changes have reached a. */
async function withStaleEditor(t, ...changes) {
  const [a, b] = await syncedPair(await startServer(t), { "n.md": "keep\nold\n" });
  const open = a.read("n.md");
  for (const text of changes) {
    b.write("n.md", text);
    await syncAll(b, a);
  }
  return { a, b, open };
}

test("a save from before the last change is merged from there and told, and a second one is obeyed", async (t) => {
  const { a, b, open } = await withStaleEditor(t, "keep\none\ntwo\nthree\nfour\n");
  a.write("n.md", `mine\n${open}`);
  t.like(await a.sync(), { notices: [{ kind: "staleSave", path: "n.md" }] });
  t.is(a.read("n.md"), "mine\nkeep\none\ntwo\nthree\nfour\n");

  a.write("n.md", `mine\n${open}more\n`);
  await syncAll(a, b);
  t.is(b.read("n.md"), `mine\n${open}more\n`);
});

test("a save from before several changes is merged from before all of them", async (t) => {
  const { a, open } = await withStaleEditor(t, "keep\nold\none\ntwo\n", "keep\none\ntwo\nthree\n");
  a.write("n.md", `mine\n${open}`);
  await a.sync();
  t.is(a.read("n.md"), "mine\nkeep\none\ntwo\nthree\n");
});

for (const [what, arrived, saved] of [
  ["adds nothing", "keep\nold\none\ntwo\nthree\n", "keep\nold\n"],
  ["undoes only part", "keep\nold\none\ntwo\nthree\n", "keep\nold\nthree\nmine\n"],
  ["undoes two lines", "keep\nold\none\ntwo\n", "keep\nold\nmine\n"],
]) {
  test(`a save that ${what} is obeyed`, async (t) => {
    const { a } = await withStaleEditor(t, arrived);
    a.write("n.md", saved);
    t.like(await a.sync(), { notices: [], received: [] });
  });
}

test("a save that rewords every line that arrived is obeyed", async (t) => {
  const lines = (where) =>
    ["Migrations", "Seeds", "Backups"].map((what) => `${what} run against ${where}\n`).join("");
  const { a } = await withStaleEditor(t, `keep\nold\n${lines("production")}`);
  a.write("n.md", `keep\nold\n${lines("staging")}`);
  t.like(await a.sync(), { notices: [], received: [] });
});

test("two notes that were emptied at once are held, and one that was written since loses no line", async (t) => {
  const notes = numberedNotes(10);
  const [a, b] = await syncedPair(await startServer(t), notes);
  for (const path of ["note-1.md", "note-2.md"]) a.write(path, "");
  a.write("note-3.md", "Found later\n");
  await syncAll(a, b);
  t.deepEqual(b.notes(), { ...notes, "note-3.md": "The text of note-3.md\nFound later\n" });
});
