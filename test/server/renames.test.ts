import test from "ava";
import { isoTime } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const TEXT = "# Deploy\nport: 80\n";
const EDITED = "# Deploy\nport: 8080\n";

/** A server that has `TEXT` at a.md. Changes are made from `TEXT` unless they name another base. */
async function start(t) {
  const server = await startServer(t);
  const { sync } = server.root;
  const at = (path) => noteOf(server.root, path);
  await at("a.md").push(TEXT);
  return {
    server,
    sync,
    at,
    edit: (path, text, base = TEXT, more = {}) => at(path).push(text, sha256(base), more),
    rename: (renamedFrom, to, { base = TEXT, text = base, ...more } = {}) =>
      at(to).push(text, sha256(base), { renamedFrom, ...more }),
    /** Each path's text, or where its note went. */
    async state() {
      const { files } = await sync.pull({ projectKey });
      return Object.fromEntries(
        files.map((file) => [file.filePath, file.content ?? `> ${file.renamedTo ?? "gone"}`]),
      );
    },
    async history(filePath) {
      const { versions } = await sync.listVersions({ projectKey, filePath });
      return versions.map(({ kind, filePath, renamedFrom }) =>
        [kind, renamedFrom ?? [], filePath].flat().join(" "),
      );
    },
  };
}

test("an edit and then a rename give one note", async (t) => {
  const { server, edit, rename, state, history } = await start(t);
  await edit("a.md", EDITED);
  t.like(await rename("a.md", "b.md"), { merged: true, content: EDITED });
  t.like(server.leaves().slice(-2), [
    { v: 3, action: "delete", subject: { file_path: "a.md", renamed_to: "b.md" } },
    { v: 3, action: "push", subject: { file_path: "b.md", renamed_from: "a.md" } },
  ]);
  t.deepEqual(await state(), { "a.md": "> b.md", "b.md": EDITED });
  t.deepEqual(await history("b.md"), ["merge a.md b.md", "sent b.md", "write a.md", "write a.md"]);
});

test("a rename and then edits of the old path give one note, through a chain too", async (t) => {
  const { edit, rename, state } = await start(t);
  await rename("a.md", "b.md");
  await rename("b.md", "B.md", { text: `${TEXT}Use the VPN\n` });
  t.like(await edit("a.md", EDITED), { filePath: "a.md", deleted: true, sha256: "", renamedTo: "B.md" });
  await edit("a.md", `Top\n${EDITED}`, EDITED);
  t.deepEqual(await state(), { "a.md": "> B.md", "b.md": "> B.md", "B.md": `Top\n${EDITED}Use the VPN\n` });
});

test("a note can be renamed back", async (t) => {
  const { edit, rename, state, history } = await start(t);
  await rename("a.md", "b.md");
  await rename("b.md", "a.md");
  await edit("b.md", EDITED);
  t.deepEqual(await state(), { "a.md": EDITED, "b.md": "> a.md" });
  t.deepEqual(await history("a.md"), ["write a.md", "write b.md a.md", "write a.md b.md", "write a.md"]);
});

for (const [name, after] of [
  ["b.md", {}],
  ["c.md", { "b.md": "> c.md" }],
]) {
  test(`when a second machine renames the note to ${name}, it has that name and both edits`, async (t) => {
    const { rename, state } = await start(t);
    await rename("a.md", "b.md", { text: EDITED });
    await rename("a.md", name, { text: `Top\n${TEXT}` });
    t.deepEqual(await state(), { "a.md": `> ${name}`, [name]: `Top\n${EDITED}`, ...after });
  });
}

test("a rename onto another note keeps the lines and bases of both", async (t) => {
  const { at, edit, rename, state } = await start(t);
  await at("b.md").push("Use the VPN\n");
  await edit("a.md", EDITED);
  await rename("a.md", "b.md");
  t.deepEqual((await at("b.md").read()).split("\n").filter(Boolean).sort(), [
    "# Deploy",
    "Use the VPN",
    "port: 8080",
  ]);
  await edit("b.md", "", "Use the VPN\n");
  await edit("b.md", `${TEXT}End\n`);
  const { "a.md": old, "b.md": joined } = await state();
  t.deepEqual([old, joined.trim()], ["> b.md", `${EDITED}End`]);
});

test("a rename onto a deleted note does not take its history", async (t) => {
  const { at, sync, rename, history } = await start(t);
  await at("b.md").push("unrelated\n");
  await at("b.md").remove();
  await rename("a.md", "b.md", { text: EDITED });
  t.deepEqual(await history("b.md"), ["write a.md b.md", "write a.md"]);
  t.is((await sync.restoreFile(at("b.md").ref)).file.content, TEXT);
});

test("a rename beats a delete, in either order", async (t) => {
  const { at, edit, rename, state } = await start(t);
  await at("a.md").remove(sha256(TEXT));
  await rename("a.md", "b.md");
  t.like(await at("a.md").remove(sha256(TEXT)), { deleted: true, declined: true, renamedTo: "b.md" });
  t.like(await at("a.md").remove(), { deleted: true, renamedTo: "b.md" });
  t.deepEqual(await state(), { "a.md": "> b.md", "b.md": TEXT });
  await at("b.md").remove();
  await edit("a.md", EDITED);
  t.is(await at("b.md").read(), EDITED);
});

test("a new note at the old path is another note", async (t) => {
  const { at, edit, rename, state, history } = await start(t);
  await rename("a.md", "b.md");
  await at("a.md").push("new\n");
  t.like(await edit("a.md", EDITED), { renamedTo: "b.md", deleted: false, content: "new\n" });
  t.true((await at("a.md").remove(sha256(TEXT))).declined);
  await edit("a.md", "new\nmore\n", "new\n");
  t.deepEqual(await state(), { "a.md": "new\nmore\n", "b.md": EDITED });
  t.deepEqual(await history("a.md"), ["write a.md", "write a.md"]);
});

test("a refused rename changes neither path, and a repeated one moves nothing again", async (t) => {
  const { server, at, edit, rename, state } = await start(t);
  await at("taken.md").push("taken\n");
  await edit("a.md", EDITED);
  const size = server.leaves().length;
  await refused(t, rename("a.md", "b.md", { refuseStale: true }), "stale_base");
  await refused(t, rename("a.md", "taken.md", { base: EDITED, refuseStale: true }), "stale_base");
  await refused(t, rename("a.md", "b.md", { base: "taken\n" }), "stale_base");
  await refused(t, rename("none.md", "b.md"), "not_found");
  await refused(t, rename("a.md", "b//c.md"), "invalid_argument");
  t.is(server.leaves().length, size);

  const once = () => rename("a.md", "b.md", { base: EDITED, refuseStale: true, pushId: "id" });
  await once();
  await refused(t, edit("a.md", TEXT, EDITED, { refuseStale: true }), "stale_base");
  await rename("b.md", "c.md", { base: EDITED });
  await once();
  t.like(await state(), { "b.md": "> c.md", "c.md": EDITED });
});

test("a job follows its note, and a rename that clashes queues one", async (t) => {
  const { server, edit, rename, at } = await start(t);
  const worker = await server.enroll({ scope: "worker" });
  await edit("a.md", EDITED);
  const { mergeJob, content } = await rename("a.md", "b.md", { text: "# Deploy\nport: 443\n" });
  const { job } = await worker.jobs.claimJob({ kinds: ["merge"] });
  t.is(job.id, mergeJob);
  await rename("b.md", "c.md", { base: content });
  const settled = "# Deploy\nport: 8080 or port: 443\n";
  await worker.jobs.settleJob({ jobId: job.id, leaseId: job.leaseId, merge: { content: settled } });
  t.deepEqual([await at("b.md").read(), await at("c.md").read()], [undefined, settled]);
});

test("a device's signature covers both leaves of a rename", async (t) => {
  const { server } = await start(t);
  const device = await server.enroll();
  await noteOf(device, "b.md").push(TEXT, sha256(TEXT), { renamedFrom: "a.md", remote: "corp/acme/app" });
  const [link, ...rename] = server.leaves().slice(-3);
  t.like(rename, Array(2).fill({ request: { first_seq: link.seq } }));
});

test("bases and restores follow a rename", async (t) => {
  const { sync, at, rename } = await start(t);
  const [first] = (await sync.listVersions(at("a.md").ref)).versions;
  await rename("a.md", "b.md", { text: EDITED });
  const files = ["a.md", "b.md", "c.md"].map((filePath) => ({ filePath, sha256: [sha256(TEXT)] }));
  t.deepEqual((await sync.findBases({ projectKey, files })).bases, [sha256(TEXT), sha256(TEXT), ""]);
  for (const path of ["a.md", "b.md"]) {
    const { file } = await sync.restoreFile({ ...at(path).ref, versionId: first.id });
    t.like(file, { filePath: "b.md", content: TEXT });
  }
  t.regex((await refused(t, sync.restoreFile(at("a.md").ref), "not_found")).message, /renamed to "b.md"/);
});

test("a restore to a time undoes renames, and parts notes that were joined", async (t) => {
  const { server, sync, at, edit, rename, state, history } = await start(t);
  for (const name of ["x.md", "y.md"]) await at(name).push(`${name}\n`);
  const then = isoTime(server.clock.now());
  await server.advance(1000);
  await rename("a.md", "b.md");
  await rename("x.md", "y.md", { base: "x.md\n" });
  await sync.restoreProject({ projectKey, at: then });
  await edit("b.md", EDITED);
  await edit("x.md", "x.md\nmore\n", "x.md\n");
  t.deepEqual(await state(), { "a.md": EDITED, "b.md": "> a.md", "x.md": "x.md\nmore\n", "y.md": "y.md\n" });
  t.deepEqual(await history("a.md"), ["write a.md", "restore b.md a.md", "write a.md b.md", "write a.md"]);
});
