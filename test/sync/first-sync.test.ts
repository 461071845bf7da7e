import test from "ava";
import { merge } from "../../src/merge/index.js";
import { createDevice, syncAll } from "../support/device.js";
import { projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";

const THEIRS = {
  "MEMORY.md": "- [Both](both.md) — theirs\n- [Theirs](theirs.md)\n",
  "both.md": "Fire slowly.\n",
  "theirs.md": "t\n",
};
const OURS = {
  "MEMORY.md": "- [Both](both.md) — ours\n- [Ours](ours.md)\n",
  "both.md": "Glaze twice.\n",
  "ours.md": "o\n",
};

async function grownApart(t) {
  const server = await startServer(t);
  const [a, b] = [createDevice(server, { name: "a" }), createDevice(server, { name: "b" })];
  for (const [path, text] of Object.entries(THEIRS)) a.write(path, text);
  for (const [path, text] of Object.entries(OURS)) b.write(path, text);
  await a.sync();
  return { server, a, b };
}

async function textsOf(server, filePath) {
  const { versions } = await server.root.sync.listVersions({ projectKey, filePath });
  const read = ({ id }) => server.root.sync.getVersion({ projectKey, versionId: id });
  return (await Promise.all(versions.map(read))).map(({ content }) => content);
}

for (const [preference, winner, kept] of [
  ["server", THEIRS, "- [Ours](ours.md)\n"],
  ["local", OURS, "- [Theirs](theirs.md)\n"],
]) {
  test(`preferring ${preference} keeps the other text as a version, and the index lines of its own notes`, async (t) => {
    const { server, a, b } = await grownApart(t);
    const asked = [];
    await b.sync({ choose: async (paths) => asked.push(paths) && preference });
    await a.sync();
    t.deepEqual(asked, [["MEMORY.md", "both.md"]]);
    const notes = { ...THEIRS, ...OURS, ...winner, "MEMORY.md": winner["MEMORY.md"] + kept };
    t.deepEqual([a.notes(), b.notes()], [notes, notes]);
    t.deepEqual((await textsOf(server, "both.md")).sort(), [THEIRS["both.md"], OURS["both.md"]]);
    t.like(await b.sync(), { sent: [], received: [], notices: [] });
  });
}

test("preferring the newer goes by each note's time", async (t) => {
  const { server, b } = await grownApart(t);
  const { info } = b.disk;
  b.disk.info = (name) => ({
    ...info(name),
    modifiedAt: server.clock.now() + (name === "both.md" ? 5000 : -5000),
  });
  await b.sync({ choose: async () => "newer" });
  t.is(b.read("both.md"), OURS["both.md"]);
  t.true(b.read("MEMORY.md").startsWith(THEIRS["MEMORY.md"]));
});

test("an old copy of a note that was deleted since does not come back when the server is preferred", async (t) => {
  const { a, b } = await grownApart(t);
  a.remove("both.md");
  await a.sync();
  await b.sync({ choose: async () => "server" });
  t.is(b.read("both.md"), undefined);
});

test("with nobody to ask, the notes are merged and named", async (t) => {
  const { b } = await grownApart(t);
  const notices = ["MEMORY.md", "both.md"].map((path) => ({ kind: "joined", path }));
  t.deepEqual((await b.sync()).notices, notices);
  t.is(b.read("both.md"), "Fire slowly.\nGlaze twice.\n");
});

for (const preference of [undefined, "server", "local"]) {
  test(`a preview is what the sync then does, preferring ${preference ?? "neither"}`, async (t) => {
    const { server, a, b } = await grownApart(t);
    const choose = async () => preference;
    const { previews } = await b.sync({ dryRun: true, merge, choose });
    t.deepEqual(b.notes(), OURS);
    t.deepEqual(await textsOf(server, "both.md"), [THEIRS["both.md"]]);
    await b.sync({ choose });
    t.deepEqual(Object.fromEntries(previews.map(({ path, result }) => [path, result])), b.notes());

    await syncAll(a);
    a.append("ours.md", "from a\n");
    a.remove("theirs.md");
    await a.sync();
    b.write("ours.md", "from b\n");
    const later = await b.sync({ dryRun: true, merge });
    await b.sync();
    t.deepEqual(
      later.previews.map(({ result }) => result),
      [b.read("ours.md"), undefined],
    );
  });
}

for (const preference of ["server", "local"]) {
  test(`an index line that is kept stays under its heading, preferring ${preference}`, async (t) => {
    const server = await startServer(t);
    const [a, b] = [createDevice(server), createDevice(server)];
    a.write("MEMORY.md", "# Memory\n\n## Staging\n\n## Production\n- [A](a.md)\n");
    b.write("MEMORY.md", "# Index\n\n## Staging\n- [B](b.md)\n");
    a.write("a.md", "a\n");
    b.write("b.md", "b\n");
    await a.sync();
    await b.sync({ choose: async () => preference });
    const title = preference === "server" ? "# Memory" : "# Index";
    t.deepEqual(b.read("MEMORY.md").match(/.+/g), [
      title,
      "## Staging",
      "- [B](b.md)",
      "## Production",
      "- [A](a.md)",
    ]);
  });
}
