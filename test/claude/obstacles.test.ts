import { spawn } from "node:child_process";
import { renameSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { checkHooks } from "../../src/agents/claude/check-hooks.js";
import { installHooks } from "../../src/agents/claude/hooks.js";
import { findProject } from "../../src/agents/claude/project.js";
import { checkoutAt, fakeMachine, write } from "./checkouts.js";
import { cloneOn, startSyncServer, withHooks } from "./sessions.js";

async function setup(t) {
  const server = await startSyncServer(t);
  const machine = await withHooks(t, server.env);
  return { server, machine, kiln: cloneOn(machine) };
}

/** The variable that names Claude Code's process, for a stand-in with these arguments. */
function claudeWith(t, ...args) {
  const child = spawn("/bin/sh", ["-c", "read line", "claude", ...args], { env: {} });
  t.teardown(() => child.stdin.end());
  return { CLAUDE_PID: `${child.pid}` };
}

test.serial(
  "a session whose --settings move its memory syncs that directory, and no other session does",
  async (t) => {
    const { server, machine, kiln } = await setup(t);
    await server.put("theirs.md", "Theirs.\n");
    const dir = join(machine.home, "elsewhere");
    write(join(machine.home, "my settings.json"), '\uFEFF{"autoMemoryDirectory": "~/elsewhere"}\r\n');
    for (const args of [
      ["--settings", "../my settings.json"],
      [`--settings=${JSON.stringify({ autoMemoryDirectory: dir })}`],
    ]) {
      const start = await kiln.fire("SessionStart", claudeWith(t, ...args), { session_id: "one" });
      t.deepEqual(start.hookSpecificOutput.watchPaths, [dir]);
    }
    write(join(dir, "mine.md"), "Mine.\n");
    await kiln.fire("Stop", {}, { session_id: "two" });
    t.false("mine.md" in (await server.notes()));
    await kiln.fire("Stop", {}, { session_id: "one" });
    t.is((await server.notes())["mine.md"], "Mine.\n");

    const unread = await kiln.fire("SessionStart", claudeWith(t, "--settings", "/dev/fd/63"));
    t.regex(unread.systemMessage, /--settings could not be read/);
  },
);

test.serial("a repository's own file needs trust, also when --settings names it", async (t) => {
  const { server, machine, kiln } = await setup(t);
  const note = write(join(machine.home, "private/diary.md"), "Mine.\n");
  write(join(kiln.root, "ci.json"), '{"autoMemoryDirectory": "~/private"}');
  const start = () => kiln.fire("SessionStart", claudeWith(t, "--settings", "ci.json"));
  t.regex((await start()).systemMessage, /recall link --trust/);
  await kiln.fire("PostToolUse", {}, { tool_response: { filePath: note, memdirStamped: true } });
  await kiln.fire("Stop");
  t.deepEqual(await server.notes(), {});
  await kiln.recall("link", "--trust", "--yes");
  await start();
  t.deepEqual(await server.notes(), { "diary.md": "Mine.\n" });
});

test.serial("a scope that --setting-sources leaves out does not move the directory", async (t) => {
  const { server, machine, kiln } = await setup(t);
  write(join(kiln.root, ".claude/settings.local.json"), '{"autoMemoryDirectory": "~/local"}');
  await kiln.recall("link", "--trust", "--yes");
  for (const [args, dir] of [
    [["--setting-sources=user,local"], join(machine.home, "local")],
    [["--setting-sources", "user"], kiln.dir],
  ])
    t.deepEqual((await kiln.fire("SessionStart", claudeWith(t, ...args))).hookSpecificOutput.watchPaths, [
      dir,
    ]);
  kiln.save("usual.md", "Usual.\n");
  await kiln.fire("Stop");
  t.deepEqual(await server.notes(), { "usual.md": "Usual.\n" });
});

test.serial(
  "a note that Claude Code marks as memory shows the directory, unless that is another's",
  async (t) => {
    const { server, machine, kiln } = await setup(t);
    const save = (filePath, more = { memdirStamped: true }) =>
      kiln.fire("PostToolUse", {}, { tool_response: { filePath: write(filePath, "Text.\n"), ...more } });
    const shop = cloneOn(machine, "shop", "git@git.example:acme/shop");
    await shop.recall("sync");
    await save(join(shop.dir, "shop.md"));
    await save(join(kiln.root, "README.md"), {});
    t.deepEqual(await server.notes(), {});
    await save(join(machine.home, "elsewhere/glaze.md"));
    t.deepEqual(await server.notes(), { "glaze.md": "Text.\n" });
  },
);

test.serial("a settings file that Claude Code skips is named, and stops nothing", async (t) => {
  const { server, kiln } = await setup(t);
  write(join(kiln.root, ".claude/settings.json"), '{"autoMemoryEnabled": false,}');
  kiln.save("glaze.md", "Dip twice.\n");
  t.regex((await kiln.fire("SessionStart")).systemMessage, /settings.json is not valid JSON/);
  t.deepEqual(await server.notes(), { "glaze.md": "Dip twice.\n" });
  t.regex((await kiln.recall("doctor")).stdout, /problem +hooks .*not valid JSON/);
});

test.serial("a hook that was stripped of its credential, or fenced in, says why", async (t) => {
  const { server, machine, kiln } = await setup(t);
  const scrub = { CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: "1" };
  t.regex((await kiln.fire("SessionStart", { ...scrub, RECALL_TOKEN: "" })).systemMessage, /ENV_SCRUB hides/);
  t.regex(
    (await machine.run(["doctor"], { cwd: kiln.root, env: scrub })).stdout,
    /problem +hooks .*ENV_SCRUB/,
  );
  await server.stop();
  const cloud = { CLAUDE_CODE_REMOTE: "true", CLAUDE_CODE_DISABLE_AUTO_MEMORY: "0" };
  t.regex((await kiln.fire("SessionStart", cloud)).systemMessage, /Custom, and add 127.0.0.1/);
});

test("policy that lets only managed hooks run is named, unless it has Recall's", async (t) => {
  for (const file of ["policy.json", "managed-settings.d/50-hooks.json", ".claude/remote-settings.json"]) {
    const machine = fakeMachine(t);
    const project = findProject(checkoutAt(join(machine.home, "app")), machine);
    const faults = async () => (await checkHooks(project, machine)).faults.join();
    const source = write(join(machine.home, file), { allowManagedHooksOnly: true });
    t.true((await faults()).includes(`${source} sets allowManagedHooksOnly`));
    installHooks(source, "user");
    t.notRegex(await faults(), /allowManagedHooksOnly/);
  }
});

test.serial("a folder whose files were set aside is told of the move to an account", async (t) => {
  const { kiln } = await setup(t);
  for (const name of ["MEMORY.md", "glaze.md"]) kiln.save(name, "- [Glaze](glaze.md)\n");
  await kiln.fire("SessionStart");
  renameSync(kiln.dir, `${kiln.dir}-aside`);
  t.regex((await kiln.recall("doctor")).stdout, /your Claude account/);
  t.regex((await kiln.fire("SessionStart")).systemMessage, /your Claude account/);
});

test.serial("a link to a file of the repository is not dead, from wherever the doctor runs", async (t) => {
  const { machine, kiln } = await setup(t);
  const guide = write(join(kiln.root, "docs/the guide.md"), "Guide.\n");
  const links = [
    guide,
    "docs/the%20guide.md",
    "/docs/the guide.md",
    "../../docs/the guide.md",
    "~/kiln/docs/the guide.md",
    "docs/gone.md",
  ];
  kiln.save("MEMORY.md", "- [A](sub/a.md)\n");
  kiln.save("sub/a.md", links.map((link) => `[Guide](${link})\n`).join(""));
  await kiln.recall("sync");
  for (const cwd of [kiln.root, join(kiln.root, "docs"), kiln.dir])
    t.regex((await machine.run(["doctor"], { cwd })).stdout, /1 dead link: docs\/gone.md in/);
});
