import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import test from "ava";
import { createMachine } from "../support/cli.js";
import { write } from "./checkouts.js";
import { cloneOn, startSyncServer, withHooks } from "./sessions.js";

// One at a time: a hook gives up after 2.5 s, which a machine that runs them all at once could use up.
async function setup(t, env = {}) {
  const server = await startSyncServer(t);
  const machine = await withHooks(t, { ...server.env, ...env });
  return { server, machine, kiln: cloneOn(machine) };
}

test.serial("a session starts with what others wrote, and every later hook sends", async (t) => {
  const { server, kiln } = await setup(t);
  await server.put("MEMORY.md", "- [Glaze](glaze.md)\n");
  const start = await kiln.fire("SessionStart", { AI_AGENT: "claude-code_2-1-1000_harness" });
  t.deepEqual(start, { hookSpecificOutput: { hookEventName: "SessionStart", watchPaths: [kiln.dir] } });
  t.is(kiln.read("MEMORY.md"), "- [Glaze](glaze.md)\n");

  for (const event of ["PostToolUse", "FileChanged", "Stop", "SessionEnd"]) {
    kiln.save("glaze.md", event);
    t.deepEqual(await kiln.fire(event), {});
    t.is((await server.notes())["glaze.md"], event);
  }
});

test.serial("an older Claude Code is handed the index lines that arrived", async (t) => {
  const { server, kiln } = await setup(t, { AI_AGENT: "claude-code_2-1-99_harness" });
  await server.put("MEMORY.md", "- [Glaze](glaze.md)\n");
  t.regex(
    (await kiln.fire("SessionStart")).hookSpecificOutput.additionalContext,
    /\n- \[Glaze\]\(glaze.md\)$/,
  );
  t.is((await kiln.fire("SessionStart")).hookSpecificOutput.additionalContext, undefined);
});

test.serial("with nothing to send, a hook makes no request and does not load the SDK", async (t) => {
  const { server, machine, kiln } = await setup(t);
  kiln.save("glaze.md", "Dip twice.\n");
  await kiln.fire("SessionStart");
  await server.stop();
  rmSync(join(machine.home, ".recall/hook/try-sync.cjs"));
  t.deepEqual(await kiln.fire("Stop"), {});
  t.deepEqual((await kiln.fire("CwdChanged")).hookSpecificOutput.watchPaths, [kiln.dir]);
});

test.serial(
  "a merge stays off the disk until the next session, and survives the model's next write",
  async (t) => {
    const { server, kiln } = await setup(t);
    await server.put("glaze.md", "one\n");
    await kiln.fire("SessionStart");
    await server.put("glaze.md", "theirs\none\n");
    for (const text of ["one\ntwo\n", "one\ntwo\nthree\n"]) {
      kiln.save("glaze.md", text);
      await Promise.all([kiln.fire("PostToolUse"), kiln.fire("FileChanged"), kiln.fire("Stop")]);
      t.is(kiln.read("glaze.md"), text);
    }
    await kiln.fire("SessionStart");
    t.is(kiln.read("glaze.md"), "theirs\none\ntwo\nthree\n");
  },
);

test.serial("a server that never answers costs one warning, and the edits go later", async (t) => {
  const { server, kiln } = await setup(t);
  const silent = createServer((socket) => socket.resume().on("error", () => {})).listen(0, "127.0.0.1");
  await once(silent, "listening");
  t.teardown(() => silent.close());
  kiln.save("glaze.md", "Dip twice.\n");

  const { systemMessage } = await kiln.fire("Stop", {
    RECALL_URL: `http://127.0.0.1:${silent.address().port}`,
  });
  t.regex(systemMessage, /^Recall: 1 change will be sent later: .* did not answer in time$/);
  await kiln.fire("SessionStart");
  t.deepEqual(await server.notes(), { "glaze.md": "Dip twice.\n" });
});

test.serial("an index too long to load is kept whole, and its last lines are named", async (t) => {
  const { server, kiln } = await setup(t);
  const lines = (name, length) =>
    Array.from({ length }, (_, n) => `- [${name}${n}](${name}${n}.md)\n`).join("");
  await server.put("MEMORY.md", lines("old", 196));
  t.is((await kiln.fire("SessionStart")).systemMessage, undefined);
  await server.put("MEMORY.md", lines("old", 196) + lines("b", 3));
  kiln.save("MEMORY.md", lines("old", 196) + lines("a", 3));

  t.regex((await kiln.fire("SessionStart")).systemMessage, /will not see the lines for a1\.md, a2\.md;/);
  t.is(kiln.read("MEMORY.md"), lines("old", 196) + lines("b", 3) + lines("a", 3));
  t.regex((await kiln.recall("sync")).stderr, /a1\.md, a2\.md/);
});

test.serial("the Claude Code that a worker starts syncs nothing", async (t) => {
  const { server, machine, kiln } = await setup(t, { RECALL_IN_WORKER: "1" });
  kiln.save("glaze.md", "Dip twice.\n");
  t.deepEqual(await kiln.fire("SessionStart"), {});
  const input = JSON.stringify({ hook_event_name: "Stop", cwd: kiln.root });
  t.like(await machine.run(["hook"], { input }), { code: 0, stdout: "" });
  t.deepEqual(await server.notes(), {});
});

test.serial("whatever is wrong, the hook exits 0 with one line", async (t) => {
  const machine = await withHooks(t);
  const kiln = cloneOn(machine);
  t.regex((await kiln.fire("SessionStart")).systemMessage, /recall connect/);
  write(join(kiln.root, ".claude/settings.json"), '{"env": {"RECALL_PROJECT_KEY": "a/b"},}');
  t.regex((await kiln.fire("Stop")).systemMessage, /settings.json is not valid JSON/);
  const { code, stdout } = await machine.run(["hook", "--odd"], { input: "not JSON" });
  t.is(code, 0);
  t.regex(stdout, /^\{"systemMessage":.*standard input.*\n$/);
  write(join(machine.home, ".recall/hook/hook.cjs"), "process.exit(2)");
  t.regex((await kiln.fire("Stop")).systemMessage, /run 'recall init' again/);
});

test.serial("the hook outlives the Node that installed it, in a home with spaces and quotes", async (t) => {
  const server = await startSyncServer(t);
  const machine = createMachine(t, server.env);
  machine.home = machine.env.HOME = join(machine.home, "Ana's $HOME é");
  const kiln = cloneOn(machine, "my kiln");
  await kiln.recall("init");
  const launcher = join(machine.home, ".recall/recall-hook.sh");
  write(launcher, readFileSync(launcher, "utf8").replace(process.execPath, "/uninstalled/node"));

  kiln.save("glaze.md", "Dip twice.\n");
  t.deepEqual(await kiln.fire("Stop"), {});
  t.deepEqual(await server.notes(), { "glaze.md": "Dip twice.\n" });
});

/** Each is how a Node ends whose libraries or signature are gone: on Linux, and in two ways on macOS. */
for (const end of ["exit 127", "kill -ABRT $$", "kill -KILL $$"]) {
  test.serial(`a Node that is there but ends with '${end}' gives way to the PATH's`, async (t) => {
    const server = await startSyncServer(t);
    const machine = await withHooks(t, server.env);
    const kiln = cloneOn(machine);
    const broken = write(join(machine.home, "broken/node"), `#!/bin/sh\n${end}\n`);
    chmodSync(broken, 0o755);
    const launcher = join(machine.home, ".recall/recall-hook.sh");
    write(launcher, readFileSync(launcher, "utf8").replace(process.execPath, broken));

    kiln.save("glaze.md", "Dip twice.\n");
    t.deepEqual(await kiln.fire("Stop"), {});
    t.deepEqual(await server.notes(), { "glaze.md": "Dip twice.\n" });
    t.regex((await kiln.recall("doctor")).stdout, /warning +hooks .*broken\/node cannot start.*recall init/);

    const env = { PATH: `${dirname(broken)}:${machine.env.PATH}` };
    t.regex((await kiln.fire("SessionStart", env)).systemMessage, /could not run/);
    t.deepEqual(await kiln.fire("PreToolUse", env), {});
    const { stdout } = await machine.run(["doctor"], { cwd: kiln.root, env });
    t.regex(stdout, /problem +hooks +they could not be run.*recall init/);
  });
}

test.serial("for a teammate without Recall, the hook does nothing", async (t) => {
  const machine = createMachine(t);
  t.deepEqual(await cloneOn(machine).fire("SessionStart"), {});
  t.false(existsSync(join(machine.home, ".recall")));
});
