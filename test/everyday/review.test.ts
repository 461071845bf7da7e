import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { git, write } from "../claude/checkouts.js";
import { twoClones } from "../claude/sessions.js";

const HEALTHY = {
  "MEMORY.md": "- [Install](install.md) — which tool\n- [Tools](tools.md) — the rest\n",
  "install.md": "Always install with npm.\n",
  "tools.md": "# Tools\n\nFormat with Biome.\n",
};

test.serial("review names both places and their authors, and does without the server", async (t) => {
  const { server, a } = await twoClones(t, HEALTHY);
  t.deepEqual(await a.recall("review"), { code: 0, stdout: "Nothing amiss in 3 notes.\n", stderr: "" });

  const change = { filePath: "tools.md", content: "Always install with pnpm.\n", append: true };
  await server.root.sync.push({ projectKey: "acme/kiln", ...change, sourceEnv: "b", session: "bad-1" });
  await a.recall("sync");
  // The lines move on this disk, and one is new to the server.
  a.save("tools.md", `Start at src/gone.ts\u001b[2J or src/lost.ts.\n${a.read("tools.md")}`);
  write(join(a.root, "src/lost.ts"), "");
  git(a.machine.home, a.root, "init");
  git(a.machine.home, a.root, "add", "src");
  rmSync(join(a.root, "src/lost.ts"));
  const { code, stdout } = await a.recall("review");
  t.is(code, 1);
  t.regex(
    stdout,
    /"npm" or "pnpm".*\n {2}install.md:1 {2}a, 2.*\n.*\n {2}tools.md:5 {2}b, session bad-1, 2.*\n {4}Always install with pnpm/,
  );
  t.regex(stdout, /no src\/lost.ts.*\n {2}tools.md:1 {2}author unknown\n.*\\u001b/);
  t.like(JSON.parse((await a.recall("review", "--json")).stdout).findings[0], {
    kind: "contradiction",
    places: [{ path: "install.md", line: 1, author: { source_env: "a" } }, { author: { session: "bad-1" } }],
  });
  t.regex(
    (await a.recall("doctor")).stdout,
    /warning +notes +1 possible contradiction, 1 stale path; see 'recall review'/,
  );

  await server.stop();
  const away = await a.recall("review");
  t.regex(away.stdout, /install.md:1 {2}author unknown.*2 findings in 3 notes/s);
  t.regex(away.stderr, /The authors are unknown: cannot reach/);
});

test.serial("--fix mends the index after a preview, and nothing else", async (t) => {
  const kept = [
    "# Index",
    "- [Mine](machine/paths.md) — only on some machines",
    "- [Lost](lost.md), and [Install](install.md)",
  ];
  const index = (...lines) => `\uFEFF${lines.join("\r\n")}`;
  const notes = {
    "MEMORY.md": index("- [Gone](gone.md) — deleted", ...kept, "- [Kiln](kiln.md) — my own words"),
    "install.md": "Always install with npm.\n",
    "shop/Kiln.md": "Fire slowly.\n",
    "new (1).md": '---\ndescription: "Which tool: see [[install]]"\n---\nAlways install with pnpm.\n',
    "plain.md": "# Title\n\n- Its first line.\n",
  };
  const { server, a } = await twoClones(t, notes);
  const unasked = await a.recall("review", "--fix");
  t.regex(unasked.stdout, /\n\+- \[plain\]\(plain.md\)/);
  t.regex(unasked.stderr, /add --yes/);
  await a.recall("review", "--fix", "--dry-run", "--yes");
  t.is(a.read("MEMORY.md"), notes["MEMORY.md"]);

  t.regex((await a.recall("review", "--fix", "--yes")).stdout, /3 findings/);
  const added = [
    "- [new (1)](new%20%281%29.md) — Which tool: see install",
    "- [plain](plain.md) — Its first line.",
  ];
  t.deepEqual(await server.notes(), {
    ...notes,
    "MEMORY.md": index(...kept, "- [Kiln](shop/Kiln.md) — my own words", ...added, ""),
  });
  t.regex((await a.recall("review", "--fix")).stderr, /no index line to mend/);
});

test.serial(
  "--fix keeps the lines of notes whose delete is held, and an index that it cannot read",
  async (t) => {
    const names = ["a", "b", "c", "d"];
    const index = names.map((name) => `- [${name}](${name}.md)\n`).join("");
    const { a } = await twoClones(t, {
      "MEMORY.md": index,
      ...Object.fromEntries(names.map((name) => [`${name}.md`, name])),
    });
    for (const name of names.slice(1)) a.remove(`${name}.md`);
    await a.recall("review", "--fix", "--yes");
    t.is(a.read("MEMORY.md"), index);

    writeFileSync(join(a.dir, "MEMORY.md"), Buffer.from("- caf\u00e9\n", "latin1"));
    t.regex(
      (await a.recall("review", "--fix", "--yes")).stderr,
      /no index line.*1 file could not be read \(MEMORY.md\)/s,
    );
  },
);

test.serial("review names the first index line that no session loads", async (t) => {
  const { a } = await twoClones(t, {
    "MEMORY.md": `${"- text\n".repeat(200)}- [Late](late.md)\n`,
    "late.md": "",
  });
  t.regex((await a.recall("review")).stdout, /past the 200 lines.*late.md.*\n {2}MEMORY.md:201 /);
});

test.serial("--fix removes the right line, whatever ends the lines", async (t) => {
  const { a } = await twoClones(t, { "kiln.md": "Fire slowly.\n" });
  for (const ending of ["\r", "\r\r\n"]) {
    a.save("MEMORY.md", ["# Index", "", "- [Gone](gone.md)", "- [Kiln](kiln.md)"].join(ending));
    await a.recall("review", "--fix", "--yes");
    t.is(a.read("MEMORY.md"), ["# Index", "", "- [Kiln](kiln.md)"].join(ending));
  }
});
