import test from "ava";
import { ForkError } from "../../src/sync/checkpoints.js";
import { backUp, createDevice, numberedNotes, syncedPair } from "../support/device.js";
import { projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";

test("after a restored backup a device sends what was lost, takes what is new, and keeps the evidence", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server, { "list.md": "one\ntwo\n" });
  const restore = backUp(server);
  a.write("kiln.md", "kiln\n");
  a.write("list.md", "two\nfrom a\n");
  await a.sync();
  const held = a.store.load().checkpoint;
  await restore();
  b.write("glaze.md", "glaze\n");
  b.append("list.md", "from b\n");
  await b.sync();

  t.like(await a.sync(), { healed: true, fork: { kind: "restored", held }, removed: [], deleted: [] });
  await b.sync();
  t.deepEqual(a.notes(), { "glaze.md": "glaze\n", "kiln.md": "kiln\n", "list.md": "two\nfrom b\nfrom a\n" });
  t.deepEqual(b.notes(), a.notes());
  t.like(await a.sync(), { healed: false, fork: { kind: "restored" } });
});

test("healing deletes nothing, on the disk or on the server", async (t) => {
  const server = await startServer(t);
  const notes = numberedNotes(4);
  const [a, b] = await syncedPair(server, notes);
  const restore = backUp(server);
  await createDevice(server).sync();
  await a.sync();
  await restore();
  b.remove("note-1.md");
  await b.sync();
  a.remove("note-2.md");
  t.like(await a.sync(), { healed: true, removed: [], deleted: [] });
  await b.sync();
  t.deepEqual([a.notes(), b.notes()], [notes, notes]);
});

test("a line that was put back after the backup survives the restore", async (t) => {
  const server = await startServer(t);
  const [a] = await syncedPair(server, { "n.md": "keep\nback\n" });
  a.write("n.md", "keep\n");
  await a.sync();
  const restore = backUp(server);
  a.write("n.md", "keep\nback\n");
  await a.sync();
  await restore();
  await a.sync();
  t.is(a.read("n.md"), "keep\nback\n");
});

test("a removed line stays removed when the same backup is restored twice", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server, { "n.md": "keep\nremove\n" });
  const restore = backUp(server);
  a.write("n.md", "keep\n");
  for (const device of [a, b]) await device.sync();
  await restore();
  // By the time that b heals, a has sent the text that both hold.
  for (const device of [a, b]) await device.sync();
  await restore();
  await b.sync();
  t.is(b.read("n.md"), "keep\n");
});

test("an index that was sent from a wiped directory removes no line when it is sent again", async (t) => {
  const server = await startServer(t);
  const notes = numberedNotes(5);
  const [a] = await syncedPair(server, notes);
  const restore = backUp(server);
  a.disk.files.clear();
  a.write("MEMORY.md", "- [New](new.md)\n");
  await a.sync({ sendOnly: true });
  await restore();
  await a.sync();
  t.is(a.read("MEMORY.md"), `${notes["MEMORY.md"]}- [New](new.md)\n`);
});

test("a different server gets nothing until the owner accepts it", async (t) => {
  const [first, second] = [await startServer(t), await startServer(t)];
  const notes = numberedNotes(5);
  const [a] = await syncedPair(first, notes);
  a.append("note-1.md", "unsent\n");
  const mine = a.notes();
  const client = second.root.sync;
  await t.throwsAsync(a.sync({ client }), { instanceOf: ForkError });
  t.deepEqual((await client.listFiles({ projectKey })).files, []);
  t.is(a.pending().fork.kind, "different");

  const { verifierKey } = (await second.root.audit.getCheckpoint({})).checkpoint;
  t.like(await a.sync({ client, pin: { verifierKey, accepted: true } }), { healed: false, fork: undefined });
  const b = createDevice(second);
  await b.sync();
  t.deepEqual([a.notes(), b.notes()], [mine, mine]);
});

test("a new directory is held to the key that the machine pinned", async (t) => {
  const [first, second] = [await startServer(t), await startServer(t)];
  const { verifierKey } = (await first.root.audit.getCheckpoint({})).checkpoint;
  const device = createDevice(second);
  device.write("n.md", "text\n");
  t.like(await t.throwsAsync(device.sync({ pin: { verifierKey } })), { fork: { kind: "different" } });
});

for (const [what, tamper] of Object.entries({
  "a wrong proof": (page) => ({
    ...page,
    projects: page.projects.map((each) => ({ ...each, proof: each.proof.map(() => new Uint8Array(32)) })),
  }),
  "no checkpoint": (page) => ({ ...page, checkpoint: undefined }),
  "a forged signature": (page) => ({
    ...page,
    checkpoint: {
      ...page.checkpoint,
      signedNote: page.checkpoint.signedNote.replace(/.{8}=\n$/, "AAAAAAAA=\n"),
    },
  }),
})) {
  test(`an answer with ${what} is not used`, async (t) => {
    const server = await startServer(t);
    const [a, b] = await syncedPair(server, numberedNotes(2));
    b.remove("note-1.md");
    await b.sync();
    const around = (step, proceed) => (step === "listChanges" ? proceed().then(tamper) : proceed());
    await t.throwsAsync(a.sync({ around }), { instanceOf: ForkError });
    t.deepEqual(a.notes(), numberedNotes(2));
    t.truthy(a.pending().fork);
  });
}

test("a note that was edited many times since the backup finds its base", async (t) => {
  const server = await startServer(t);
  const [a] = await syncedPair(server, { "n.md": "Migrations run against production\n" });
  const restore = backUp(server);
  for (let edit = 0; edit < 70; edit++) {
    a.write("n.md", `Staging only, says edit ${edit}\n`);
    await a.sync({ sendOnly: true });
  }
  await restore();
  await a.sync();
  t.is(a.read("n.md"), "Staging only, says edit 69\n");
});

test("a note none of whose bases the restored server has is merged, and named", async (t) => {
  const server = await startServer(t);
  const [a, b] = await syncedPair(server, { "n.md": "old\n" });
  const restore = backUp(server);
  b.write("n.md", "new\n");
  await b.sync();
  const late = createDevice(server);
  await late.sync();
  await restore();
  t.like(await late.sync(), { notices: [{ kind: "healed" }, { kind: "baseLost", path: "n.md" }] });
  await a.sync();
  t.is(a.read("n.md"), "old\nnew\n");
});
