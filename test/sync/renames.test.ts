import test from "ava";
import { backUp, createDevice, numberedNotes, syncAll, syncedPair } from "../support/device.js";
import { hostOf } from "../support/host.js";
import { projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";

const DEPLOY =
  "---\nname: deploy\ntype: project\n---\nDeploy from the main branch only.\nWait for the smoke tests.\nPort: 80\n";

for (const [what, edit] of Object.entries({
  "as it is": (text) => text,
  "with an edit": (text) => text.replace("name: deploy", "name: project_deploy"),
})) {
  for (const first of ["the rename", "the edit"]) {
    test(`a note that is renamed ${what} takes another machine's edit along, when ${first} is first`, async (t) => {
      const [a, b] = await syncedPair(await startServer(t), { "deploy.md": DEPLOY });
      a.remove("deploy.md");
      a.write("project_deploy.md", edit(DEPLOY));
      b.write("deploy.md", DEPLOY.replace("80", "8080"));
      await (first === "the rename" ? syncAll(a, b, a) : syncAll(b, a, b));
      const notes = { "project_deploy.md": edit(DEPLOY).replace("80", "8080") };
      t.deepEqual([a.notes(), b.notes()], [notes, notes]);
    });
  }
}

test("a note that two machines rename stays one note", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "deploy.md": DEPLOY });
  a.rename("deploy.md", "one.md");
  b.rename("deploy.md", "other.md");
  await syncAll(a, b, a);
  t.deepEqual([a.notes(), b.notes()], [{ "other.md": DEPLOY }, { "other.md": DEPLOY }]);
});

test("moving most notes into a folder is no mass delete, and fetches no text again", async (t) => {
  const server = await startServer(t);
  const notes = numberedNotes(5);
  const [a, b] = await syncedPair(server, notes);
  for (const path of Object.keys(notes).slice(1)) a.rename(path, `old/${path}`);
  a.write("MEMORY.md", notes["MEMORY.md"].replaceAll("(note", "(old/note"));
  t.like(a.pending(), { held: [] });
  t.like(await a.sync(), { held: [], deleted: [], renamed: { length: 5 } });
  const pulled = [];
  await b.sync({
    around(step, proceed, request) {
      if (step === "pull") pulled.push(...request.filePaths);
      return proceed();
    },
  });
  t.deepEqual(b.notes(), a.notes());
  t.is(b.read("MEMORY.md"), notes["MEMORY.md"].replaceAll("(note", "(old/note"));
  t.deepEqual(pulled, ["MEMORY.md"]);
});

test("a rename whose note is held back deletes nothing", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "deploy.md": DEPLOY });
  b.rename("deploy.md", "new.md");
  b.append("new.md", "hush\n");
  const screen = async (_path, content) =>
    content.includes("hush") ? { kind: "worded", reason: "no" } : undefined;
  t.like(await b.sync({ screen }), { sent: [], deleted: [] });
  t.like(b.pending(), { waiting: [], skipped: [{ path: "new.md" }, { path: "deploy.md" }] });
  await a.sync();
  t.deepEqual(a.notes(), { "deploy.md": DEPLOY });
});

test("a disk that cannot hold the new name keeps the note under the old one", async (t) => {
  const rulesOfB = { ignoresCase: true, windowsNames: true };
  const [a, b] = await syncedPair(await startServer(t), { "deploy.md": DEPLOY }, { rulesOfB });
  a.rename("deploy.md", "why?.md");
  await syncAll(a, b);
  t.deepEqual(b.notes(), { "deploy.md": DEPLOY });
});

test("notes that share only a template, or one text, are not taken for each other", async (t) => {
  const filled = (what) =>
    `# A long heading that every note here begins with\nA line that all of them have\n${what}\n`;
  const notes = {
    "kept.md": filled("kept"),
    "old.md": filled("old"),
    "x.md": "same\n",
    "y.md": "same\n",
    "k1.md": "1",
    "k2.md": "2",
  };
  const [a] = await syncedPair(await startServer(t), notes);
  for (const path of ["old.md", "x.md", "y.md"]) a.remove(path);
  a.write("new.md", filled("new"));
  a.write("z.md", "same\n");
  t.like(await a.sync(), { renamed: [], deleted: ["old.md", "x.md", "y.md"] });
});

test("an index that is put away does not take other machines' lines with it", async (t) => {
  const server = await startServer(t);
  const [a] = await syncedPair(server, numberedNotes(2));
  a.rename("MEMORY.md", "old-index.md");
  t.like(await a.sync(), { renamed: [], sent: ["old-index.md"] });
  t.like(await createDevice(server).sync(), { received: ["note-1.md", "note-2.md", "old-index.md"] });
});

test("an edit follows a note whose old name has been given to another", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), {
    "deploy.md": DEPLOY,
    "old.md": "Heroku pushes.\n",
  });
  a.rename("old.md", "older.md");
  a.rename("deploy.md", "old.md");
  a.write("deploy.md", "Kubernetes applies manifests.\n");
  for (const path of ["deploy.md", "old.md"]) b.append(path, `About ${path}\n`);
  await syncAll(a, b, a);
  t.deepEqual(a.notes(), {
    "deploy.md": "Kubernetes applies manifests.\n",
    "old.md": `${DEPLOY}About deploy.md\n`,
    "older.md": "Heroku pushes.\nAbout old.md\n",
  });
  t.deepEqual(b.notes(), a.notes());
});

test("a copy that was made before an edit is no rename", async (t) => {
  const [a] = await syncedPair(await startServer(t), { "deploy.md": DEPLOY });
  a.write("copy.md", DEPLOY);
  a.write("deploy.md", DEPLOY.replace("80", "8080"));
  t.like(await a.sync(), { renamed: [], sent: ["copy.md", "deploy.md"] });
});

for (const [to, text] of [
  ["new.md", `${DEPLOY}m\0o\0r\0e\0`],
  ["deploy.markdown", DEPLOY],
  ["deploy (conflicted copy 2026-01-02 030405).md", DEPLOY],
]) {
  test(`a note that has become ${to}, which cannot be sent, is not deleted, while another is`, async (t) => {
    const [a] = await syncedPair(await startServer(t), { ...numberedNotes(4), "deploy.md": DEPLOY });
    for (const path of ["deploy.md", "note-1.md"]) a.remove(path);
    a.write(to, text);
    t.like(await a.sync(), {
      deleted: ["note-1.md"],
      skipped: [{ path: "deploy.md", cause: { other: to } }],
    });
  });
}

test("an editor that saves under the name from before a rename edits the renamed note", async (t) => {
  const [a, b] = await syncedPair(await startServer(t), { "deploy.md": DEPLOY });
  b.rename("deploy.md", "new.md");
  await syncAll(b, a);
  a.write("deploy.md", `${DEPLOY}Mine\n`);
  t.like(await a.sync(), { notices: [{ kind: "followed", path: "deploy.md" }] });
  t.deepEqual(a.notes(), { "new.md": `${DEPLOY}Mine\n` });
});

for (const healsFirst of [0, 1]) {
  test(`a rename that a restore took back is made again by ${["its maker", "another machine"][healsFirst]}`, async (t) => {
    const server = await startServer(t);
    const devices = await syncedPair(server, { "deploy.md": DEPLOY });
    const restore = backUp(server);
    devices[0].rename("deploy.md", "new.md");
    await syncAll(...devices);
    await restore();
    devices[1].append("new.md", "Mine\n");
    await syncAll(devices[healsFirst], ...devices, ...devices);
    for (const device of devices) t.deepEqual(device.notes(), { "new.md": `${DEPLOY}Mine\n` });
  });
}

for (const [what, added] of Object.entries({ "as it was": "", "and added to": "More\n" })) {
  test(`a forgotten note that was renamed here ${what} does not come back under its new name`, async (t) => {
    const server = await startServer(t);
    const [a, b] = await syncedPair(server, { "deploy.md": DEPLOY, "kept.md": "kept\n" });
    a.remove("deploy.md");
    a.write("new.md", DEPLOY + added);
    a.write("other.md", "other\n");
    await hostOf(t, server).succeeds("forget", projectKey, "deploy.md", "--yes");
    t.like(await a.sync(), { sent: ["other.md"], notices: [{ kind: "setAside", path: "new.md" }] });

    for (const path of ["deploy.md", "new.md"]) a.write(path, `A clean ${path}\n`);
    t.like(await a.sync(), { sent: ["deploy.md", "new.md"] });
    await b.sync();
    t.deepEqual(b.notes(), a.notes());
  });
}
