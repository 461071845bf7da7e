import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import test from "ava";
import { checkoutAt, git, write } from "../claude/checkouts.js";
import { ORIGIN, startSyncServer } from "../claude/sessions.js";
import { machineWithClaude, reads, runs, writes } from "./machines.js";

const note = (name, body) =>
  `---\nname: ${name}\ndescription: About ${name}\ntype: project\n---\n\n${body}\n`;
const INDEX = "- [Firing](firing.md) — cone 6, slow cool\n- [Clay](clay.md) — stoneware only\n";

/** A turn that is played only once the server has `path`. */
const onceServerHas = (server, path, turn) => async () => {
  const watch = server.root.sync.watch({ projectKey: "acme/kiln" }, { timeoutMs: 30_000 });
  for await (const { files } of watch) if (files.some(({ filePath }) => filePath === path)) break;
  return turn;
};

/** Holds back each caller until two have come. */
function meeting() {
  const waiting = [];
  return (turn) => () =>
    new Promise((resolve) => {
      if (waiting.push(() => resolve(turn)) === 2) for (const release of waiting) release();
    });
}

test.serial("memory follows its owner, through edits made at once and a delete by Bash", async (t) => {
  const server = await startSyncServer(t);
  const laptop = await machineWithClaude(t, server);
  await laptop.session([
    writes(join(laptop.dir, "firing.md"), note("firing", "Fire to cone 6.")),
    writes(join(laptop.dir, "clay.md"), note("clay", "Use stoneware.")),
    writes(join(laptop.dir, "MEMORY.md"), INDEX),
  ]);

  const desktop = await machineWithClaude(t, server, { path: "other place/kiln_2" });
  const [firstRequest] = await desktop.session();
  for (const line of INDEX.trim().split("\n")) t.true(firstRequest.includes(line));

  const together = meeting();
  const edit = ({ dir }, line) => [
    together(reads(join(dir, "firing.md"))),
    writes(join(dir, "firing.md"), note("firing", `Fire to cone 6.\n${line}`)),
    runs(`echo '- ${line}' >> '${dir}/MEMORY.md'`),
  ];
  await Promise.all([
    laptop.session(edit(laptop, "Vent until 600.")),
    desktop.session([...edit(desktop, "Hold for ten minutes."), runs(`rm '${desktop.dir}/clay.md'`)]),
  ]);

  for (const machine of [laptop, desktop]) {
    const [request] = await machine.session();
    const firing = readFileSync(join(machine.dir, "firing.md"), "utf8");
    for (const line of ["Vent until 600.", "Hold for ten minutes."]) {
      t.true(request.includes(`- ${line}`));
      t.is(firing.split(line).length, 2);
    }
    t.is(firing.split("modified:").length, 2);
    t.is(firing, (await server.notes())["firing.md"]);
    t.deepEqual(readdirSync(machine.dir).sort(), ["MEMORY.md", "firing.md"]);
  }
  t.is((await server.root.enrollment.listDevices({})).devices.length, 2);
});

test.serial("a change by Bash goes out in the middle of a turn, also after a cd", async (t) => {
  const server = await startSyncServer(t);
  const { root, dir, session } = await machineWithClaude(t, server);
  mkdirSync(join(root, "src"));
  await session([
    runs(`echo one > '${dir}/before.md'`),
    onceServerHas(server, "before.md", runs("cd src")),
    // Claude Code gives no sign of when it is watching again.
    runs(`sleep 2; echo two > '${dir}/after.md'`),
    onceServerHas(server, "after.md", runs("true")),
  ]);
  t.deepEqual(await server.notes(), { "before.md": "one\n", "after.md": "two\n" });
});

test.serial("edits of anything but Markdown start no hook, and two installs run it once", async (t) => {
  const server = await startSyncServer(t);
  const settings = { permissions: { defaultMode: "acceptEdits" } };
  const { home, root, run, session } = await machineWithClaude(t, server, { settings });
  await run(["init", "--repo"], { cwd: root });
  write(join(home, ".recall/recall-hook.sh"), `grep -o '"hook_event_name":"[A-Za-z]*"' >> "$HOME/events"`);

  await session([writes(join(root, "main.c"), "text"), writes(join(root, "src/memory/heap.c"), "text")]);
  t.is(readFileSync(join(root, "src/memory/heap.c"), "utf8"), "text");
  t.deepEqual(readFileSync(join(home, "events"), "utf8").match(/\w+(?="\n)/g), [
    "SessionStart",
    "UserPromptSubmit",
    "Stop",
    "SessionEnd",
  ]);
});

test.serial("a cloud session syncs with only the repository's settings", async (t) => {
  const server = await startSyncServer(t);
  await server.put("MEMORY.md", INDEX);
  const cloud = await machineWithClaude(t, server, { env: { CLAUDE_CODE_REMOTE: "true" } });
  await cloud.run(["init", "--repo"], { cwd: cloud.root });
  rmSync(join(cloud.home, ".claude/settings.json"));

  const [firstRequest] = await cloud.session([writes(join(cloud.dir, "glaze.md"), "Dip twice.\n")]);
  for (const line of INDEX.trim().split("\n")) t.true(firstRequest.includes(line));
  t.is((await server.notes())["glaze.md"], "Dip twice.\n");
});

test.serial("Recall and Claude Code agree on where memory is", async (t) => {
  const { home, root, claude, run, dirFrom } = await machineWithClaude(t, await startSyncServer(t));
  git(home, root, "init");
  git(home, root, "commit", "--allow-empty", "-m", "first");
  git(home, root, "worktree", "add", "../linked");
  symlinkSync(join(home, "linked"), join(home, "shortcut"));
  const long = checkoutAt(join(home, "x".repeat(200), "é😀"), ORIGIN);
  mkdirSync(join(long, "src"));
  checkoutAt(join(home, "a_b"), "git@git.example:acme/first");
  const separated = checkoutAt(join(home, "a-b"), "git@git.example:acme/second");
  await run(["sync"], { cwd: join(home, "a_b") });
  t.is((await run(["link", "--separate", "--yes"], { cwd: separated })).code, 0);

  for (const cwd of [join(home, "shortcut"), join(long, "src"), separated]) {
    t.is(await dirFrom(cwd), resolve((await claude.session("Hello", { cwd })).memoryDir));
  }
});

test.serial("a note promoted in one project reaches the first request in another", async (t) => {
  const server = await startSyncServer(t);
  const env = { RECALL_GLOBAL_NAME: "me" };
  const laptop = await machineWithClaude(t, server, { env });
  await laptop.session([
    writes(join(laptop.dir, "firing.md"), note("firing", "Fire to cone 6.")),
    writes(join(laptop.dir, "MEMORY.md"), INDEX),
  ]);
  t.is((await laptop.run(["promote", "firing.md"], { cwd: laptop.root })).code, 0);

  const desktop = await machineWithClaude(t, server, { env });
  const shop = checkoutAt(join(desktop.home, "shop"), "git@git.example:acme/shop.git");
  const promoted = join(await desktop.dirFrom(shop), "global/firing.md");
  const [first, second] = await desktop.session([reads(promoted)], shop);
  t.true(first.includes("- [Firing](firing.md) — cone 6, slow cool"));
  t.false(first.includes("clay.md"));
  t.true(second.includes("Fire to cone 6."));

  await desktop.session([], shop);
  t.deepEqual(await server.notes("acme/shop"), { "MEMORY.md": "" });
});

test.serial("a merge that 'recall watch' brings in survives the model's next write", async (t) => {
  const server = await startSyncServer(t);
  await server.put("MEMORY.md", INDEX);
  await server.put("glaze.md", "one\n");
  const { dir, root, start, session } = await machineWithClaude(t, server);
  const watch = start(["watch"], { cwd: root });
  await watch.printed(/Watching/);

  const glaze = join(dir, "glaze.md");
  await session([
    reads(glaze),
    writes(glaze, "one\ntwo\n"),
    async () => {
      await server.put("glaze.md", "theirs\none\n");
      await watch.printed(/received +glaze.md.*(received|merged) +glaze.md/s);
      return writes(glaze, "one\ntwo\nthree\n");
    },
  ]);
  t.regex((await server.notes())["glaze.md"], /^theirs$/m);
});
