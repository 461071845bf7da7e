import test from "ava";
import { PART_BYTES } from "../../src/store/search-index.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const found = async (client, text, more) =>
  (await client.sync.search({ text, ...more })).matches.map(({ filePath }) => filePath);

test("search finds the lines of current notes only, whatever their case and accents", async (t) => {
  const { root } = await startServer(t);
  const note = noteOf(root);
  const { sha256 } = await note.push("\uFEFFtitle\r\nThe Café opens\r\nnothing\r\ncafeteria");
  const { matches } = await root.sync.search({ text: "CAFE" });
  t.deepEqual(
    matches[0].lines.map(({ number, text }) => [number, text]),
    [
      [2, "The Café opens"],
      [4, "cafeteria"],
    ],
  );

  await note.push("tea", sha256);
  t.deepEqual([await found(root, "cafe"), await found(root, "tea")], [[], ["note.md"]]);
  await note.remove();
  t.deepEqual(await found(root, "tea"), []);
});

test("the query is plain text, and every word must match", async (t) => {
  const { root } = await startServer(t);
  await noteOf(root, "a").push('use "npm ci" NOT body: install');
  await noteOf(root, "b").push("npm or yarn");
  t.deepEqual(await found(root, '"npm NOT body:install*'), ["a"]);
  t.deepEqual(await found(root, "npm OR"), ["b"]);
  await refused(t, root.sync.search({ text: '* " (' }), "invalid_argument");
});

test("results are ranked, paged, and held to the caller's limits", async (t) => {
  const server = await startServer(t);
  await noteOf(server.root, "passing").push(`kiln ${"filler ".repeat(50)}`);
  await noteOf(server.root, "about").push("kiln kiln kiln");
  await server.root.sync.push({ projectKey: "private/x", filePath: "hidden", content: "kiln" });
  const device = await server.enroll({ limits: { projects: [projectKey] } });
  const { matches, nextPageToken } = await device.sync.search({ text: "kiln", pageSize: 1 });
  t.deepEqual(
    [matches[0].filePath, await found(device, "kiln", { pageToken: nextPageToken })],
    ["about", ["passing"]],
  );
});

const filler = (bytes) => "z ".repeat(bytes).slice(-bytes);

test("a long note is found by words that are far apart, and not by those that it has lost", async (t) => {
  const { root } = await startServer(t);
  const note = noteOf(root);
  await noteOf(root, "other.md").push("first");
  await note.push(`first\n${filler(PART_BYTES * 1.5)}middle\n${filler(PART_BYTES)}last`);
  const { matches } = await root.sync.search({ text: "note first middle last" });
  t.deepEqual(
    matches.map(({ filePath, lines }) => [filePath, lines.map(({ number }) => number)]),
    [["note.md", [1, 2, 3]]],
  );

  await note.push("first", undefined, { replace: true });
  t.deepEqual([await found(root, "middle"), await found(root, "last")], [[], []]);
});

test("a word is found wherever the index cuts a long note, and its end is no word", async (t) => {
  const { root } = await startServer(t);
  const word = "dépôt-central";
  const cuts = Buffer.byteLength(word) + 1;
  for (let cut = 0; cut < cuts; cut++)
    await noteOf(root, `${cut}.md`).push(`${filler(PART_BYTES - cut)}${word} z`);
  t.is((await found(root, "depot-central")).length, cuts);
  for (const end of ["epot", "pot", "t", "tral"]) t.deepEqual(await found(root, end), []);
});
