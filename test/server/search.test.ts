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

async function serverWith(t, notes) {
  const server = await startServer(t);
  for (const [path, content] of Object.entries(notes)) await noteOf(server.root, path).push(content);
  return server;
}

const ANY = { anyWord: true };

test("words are found inside text that has no spaces, in both modes", async (t) => {
  const notes = {
    zh: "每次发布之前先备份数据库，然后用pnpm构建。",
    ja: "本番環境ではDockerを使わない。",
    ko: "운영환경에서는 Kubernetes를 쓰지 않는다",
    th: "สำรองฐานข้อมูลก่อนทุกครั้ง",
  };
  const { root } = await serverWith(t, notes);
  const words = {
    zh: ["数据库", "pnpm", "库", "备份 构建", "用pnpm构建", "数据库，然后"],
    ja: ["環境", "Docker", "ｄｏｃｋｅｒ", "使わない"],
    ko: ["환경", "환경".normalize("NFD"), "kubernetes"],
    th: ["ฐานข้อมูล"],
  };
  for (const [path, texts] of Object.entries(words)) {
    for (const [text, anyWord] of texts.flatMap((text) => [
      [text, false],
      [text, true],
    ])) {
      const { matches } = await root.sync.search({ text, anyWord });
      t.deepEqual(
        matches.map(({ filePath, lines }) => [filePath, lines[0]?.text]),
        [[path, notes[path]]],
        text,
      );
    }
  }
  t.deepEqual([await found(root, "库据"), await found(root, "数库"), await found(root, "npm")], [[], [], []]);
  t.deepEqual(await found(root, "发布前要备份什么？", ANY), ["zh"]);
});

test("case and accents are ignored in every script, and different letters stay different", async (t) => {
  const same = [
    ["Οδός", "ΟΔΟΣ"],
    ["λογισμικό", "ΛΟΓΙΣ"],
    ["Ёлка", "елка"],
    ["за́мок", "ЗАМОК"],
    ["Đường", "duong"],
    ["İstanbul", "istanbul"],
    ["ışık", "ISIK"],
    ["Straße", "STRASSE"],
    ["երևան", "ԵՐԵՎԱՆ"],
    ["երևան", "ԵՐԵՒԱՆ"],
    ["Łódź", "lodz"],
    ["résumé".normalize("NFD"), "RÉSUMÉ"],
    ["ＡＰＩ２", "api2"],
    ["ｶﾞｲﾄﾞ", "ガイド"],
    ["שָׁלוֹם", "שלום"],
    ["كِتَاب", "كتاب"],
    ["Silben\u00adtrennung", "silbentrennung"],
  ];
  const different = [
    ["バス", "パス"],
    ["かき", "かぎ"],
    ["किताब", "कताब"],
    ["ข้าว", "ขาว"],
    ["йод", "иод"],
  ];
  const { root } = await startServer(t);
  for (const pair of [...same, ...different]) {
    for (const [content, text] of [pair, pair.toReversed()]) {
      if (content === "ΛΟΓΙΣ") continue;
      await noteOf(root).push(content, undefined, { replace: true });
      const { matches } = await root.sync.search({ text });
      t.deepEqual(
        matches.map(({ lines }) => lines[0]?.text),
        same.includes(pair) ? [content] : [],
        text,
      );
    }
  }
});

test("a long line is cut around its match, however folding changes its length", async (t) => {
  const { root } = await serverWith(t, {
    "a.md": `${"é ".normalize("NFD").repeat(900)}kiln${" z".repeat(900)}`,
  });
  t.regex((await root.sync.search({ text: "kiln" })).matches[0].lines[0].text, /^….*kiln.*…$/);
});

test("a question finds the note that answers it, by other forms of its words", async (t) => {
  const { root } = await serverWith(t, {
    "a.md": "The office is where we do the talking, and how.",
    "b.md": `${"Retry once.\n".repeat(6)}A deployment that fails is retried by the policy.`,
    "c.md": "Обновление зависимостей делаем по пятницам.",
  });
  const text = "How do we retry the failed deploys, and what are the policies?";
  t.deepEqual(await found(root, text), []);
  const { matches } = await root.sync.search({ text, ...ANY });
  t.deepEqual(
    matches.map(({ filePath, lines }) => [filePath, lines.map(({ number }) => number)]),
    [["b.md", [1, 2, 3, 4, 7]]],
  );
  t.deepEqual(await found(root, "когда обновлять зависимости", ANY), ["c.md"]);
  t.deepEqual(await found(root, "and how", ANY), ["a.md"]);
  t.deepEqual(await found(root, `${"word ".repeat(100)}office`, ANY), ["a.md"]);
});

test("a note's path, description, headings and index line count above its text", async (t) => {
  const passing = "Once more the glaze came up.\n";
  const better = {
    "glaze.md": "Once more the word came up.\n",
    "b.md": "---\ndescription: >\n  On glaze\n---\nOnce more.\n",
    "c.md": "# Glaze\nOnce more it came up.\n",
    "d.md": passing,
  };
  const { root } = await serverWith(t, {
    "a.md": passing,
    ...better,
    "MEMORY.md": "- [Finish](d.md) — the glaze\n",
  });
  t.deepEqual((await found(root, "glazes", ANY)).slice(4), ["a.md", "MEMORY.md"]);
});

test("several projects are ranked as one, and notes out of reach have no part in the order", async (t) => {
  const server = await serverWith(t, { "a.md": "kiln", "b.md": "glaze" });
  const push = (projectKey, filePath, content) => server.root.sync.push({ projectKey, filePath, content });
  await push("global:me", "both.md", "kiln glaze");
  await push("acme/other", "c.md", "kiln glaze");
  const device = await server.enroll({ limits: { projects: [projectKey, "global:me", "acme/other"] } });
  const request = { ...ANY, projectKeys: [projectKey, "global:me", "private/x"] };
  t.deepEqual(await found(device, "kiln glaze", request), ["both.md", "a.md", "b.md"]);
  for (let n = 0; n < 10; n++) await push("private/x", `${n}.md`, "kiln");
  t.deepEqual(await found(device, "kiln glaze", request), ["both.md", "a.md", "b.md"]);
  await refused(t, device.sync.search({ text: "kiln", ...request, projectKey }), "invalid_argument");
});

test("a replaced text counts for nothing in a question", async (t) => {
  const { root } = await serverWith(t, { "a.md": "kiln", "b.md": "wheel" });
  t.deepEqual(await found(root, "kiln", ANY), ["a.md"]);
  await noteOf(root, "a.md").push("glaze", undefined, { replace: true });
  t.deepEqual([await found(root, "kiln", ANY), await found(root, "glaze", ANY)], [[], ["a.md"]]);
});

test("the longest queries are answered", async (t) => {
  const { root } = await serverWith(t, { "a.md": "kiln 数据" });
  const distinct = (count, word) => Array.from({ length: count }, (_, at) => word(at));
  for (const text of [
    `kiln${distinct(330, (at) => `-${(at + 36).toString(36)}`).join("")}`,
    `kiln-${"a-".repeat(500)}`,
    `数据${distinct(330, (at) => String.fromCodePoint(0x4e00 + at)).join("")}`,
    `kiln-${"\uFDFA".repeat(330)}`,
  ])
    t.deepEqual([await found(root, text), await found(root, text, ANY)], [[], ["a.md"]]);
});
