import { join } from "node:path";
import test from "ava";
import { COMMANDS } from "../../src/cli/program.js";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer, twoClones } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";

test.serial("every command and subcommand has help with an example", async (t) => {
  const machine = createMachine(t);
  const names = Object.values(COMMANDS).flatMap(Object.keys);
  const paths = names.map((name) => [name]);
  for (const path of paths) {
    const help = await machine.recall(...path, "--help");
    t.regex(help, /\nExamples?:\n {2}.*recall /, path.join(" "));
    const listed =
      help
        .split("Commands:")[1]
        ?.split("\n\n")[0]
        .matchAll(/^ {2}(\w+)/gm) ?? [];
    for (const [, name] of listed) if (name !== "help") paths.push([...path, name]);
  }
  t.true(paths.length > names.length);
});

test.serial("sync --all shows what would leave, asks, and honours the ignore rules", async (t) => {
  const server = await startSyncServer(t);
  const machine = createMachine(t, server.env);
  const clones = ["acme/kiln", "acme/shop", "corp/work"].map((key) =>
    cloneOn(machine, key, `git@git.example:${key}`),
  );
  for (const clone of clones) clone.save("note.md", clone.root);
  write(join(machine.home, ".claude.json"), { projects: { [clones[0].root]: {}, [clones[2].root]: {} } });
  write(join(clones[1].dir, "../session.jsonl"), { cwd: clones[1].root });
  write(join(machine.home, ".claude/projects/-gone/memory/note.md"), "Its checkout is gone.");
  await machine.recall("ignore", "corp/*");
  const keys = async () =>
    (await server.root.sync.listProjects({})).projects.map(({ projectKey }) => projectKey);

  const asked = await machine.run(["sync", "--all"]);
  t.regex(
    asked.stdout,
    /yes +acme\/kiln +1.*yes +acme\/shop.*no, ignored +corp\/work.*No checkout was found for .*-gone/s,
  );
  t.regex(asked.stderr, /add --yes/);
  t.regex(await machine.recall("sync", "--all", "--dry-run"), /would send +note.md/);
  t.deepEqual(await keys(), []);

  const done = await machine.run(["sync", "--all", "--yes"]);
  t.is(done.code, 0);
  t.regex(done.stderr, /\[1\/2\].*\[2\/2\]/s);
  t.deepEqual(await keys(), ["acme/kiln", "acme/shop"]);
  t.is(JSON.parse(await machine.recall("sync", "--all", "--json")).projects.length, 2);
});

test.serial("search lists the matching lines of every project, as text", async (t) => {
  const { server, a } = await twoClones(t, {
    "kiln.md": "Intro\nFire the Café's \u001b[31mkiln\n",
    "old.md": "cafe",
  });
  await server.root.sync.push({ projectKey: "acme/shop", filePath: "a.md", content: "cafe OR bar\n" });
  a.remove("old.md");
  await a.recall("sync");

  const { stdout } = await a.recall("search", "cafe");
  t.true(stdout.includes("acme/kiln  kiln.md\n    2: Fire the Café's \\u001b[31mkiln\n"));
  t.deepEqual(stdout.match(/\w+\.md/g).sort(), ["a.md", "kiln.md"]);
  t.is((await a.recall("search", 'cafe OR "bar')).stdout, "acme/shop  a.md\n    1: cafe OR bar\n");
  t.regex((await a.recall("search", "cafe", "--limit", "1")).stderr, /raise --limit/);
  t.like(await a.recall("search", "nowhere"), { code: 0, stdout: "" });
});

test.serial("log, diff and restore give history and undo", async (t) => {
  const { server, a, b } = await twoClones(t, { "kiln.md": "Cone 5.\n", "clay.md": "Stoneware.\n" });
  const { versions } = JSON.parse((await a.recall("log", "--json")).stdout);
  a.save("kiln.md", "Cone 6.\n");
  t.regex((await a.recall("diff", "kiln.md")).stdout, /this disk.*-Cone 5.\n\+Cone 6./s);
  a.remove("clay.md");
  a.save("new.md", "New.\n");
  await a.recall("sync");
  t.regex((await b.recall("log", "clay.md")).stdout, /delete +a.*write +a/s);

  await b.recall("restore", "clay.md");
  await b.recall("restore", "kiln.md");
  t.deepEqual([b.read("clay.md"), b.read("kiln.md")], ["Stoneware.\n", "Cone 5.\n"]);
  await b.recall("restore", "kiln.md");
  t.is(b.read("kiln.md"), "Cone 6.\n");
  t.is((await b.recall("restore", "--at", versions[0].created_at, "--yes")).code, 0);
  t.deepEqual(await server.notes(), { "kiln.md": "Cone 5.\n", "clay.md": "Stoneware.\n" });
  t.false(b.has("new.md"));
});
