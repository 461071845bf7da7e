import { chmodSync, existsSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer, withHooks } from "../claude/sessions.js";
import { createWindowsMachine, NODE, onLinux, testOnWindows, until } from "./wine.js";

const ORIGIN = "https://git.example/acme/kiln.git";

/** One repository on a Windows machine, which has run `connect` and `init`, and on a Linux one. */
async function setup(t, notes = {}) {
  const server = await startSyncServer(t);
  for (const [path, content] of Object.entries(notes)) await server.put(path, content);
  const windows = createWindowsMachine(t);
  const kiln = windows.clone(ORIGIN);
  const env = { RECALL_TOKEN: server.token };
  t.like(await windows.run(["connect", server.url, "--name", "desk"], { env }), { code: 0 });
  t.like(await kiln.recall("init", "--yes"), { code: 0 });
  const linux = cloneOn(await withHooks(t, server.env), "kiln", ORIGIN);
  return { server, windows, kiln, linux };
}

testOnWindows("notes go both ways between Windows and Linux, through hooks that need no shell", async (t) => {
  const { server, windows, kiln, linux } = await setup(t);
  const [hook] = JSON.parse(readFileSync(windows.settingsFile, "utf8")).hooks.Stop[0].hooks;
  t.like(hook, { command: NODE, args: [`${windows.home}\\.recall\\recall-hook.cjs`] });

  linux.save("glazes/céladon.md", "Dip twice.\nFire to cone 6.\n");
  await linux.fire("Stop");
  const { systemMessage, hookSpecificOutput } = await kiln.fire("SessionStart");
  t.is(systemMessage, undefined);
  t.regex(hookSpecificOutput.watchPaths[0], /\\projects\\C--users-Zo--O-Neil-\d+-src-my-kiln\\memory$/);

  kiln.save("glazes/céladon.md", kiln.read("glazes/céladon.md").replace("twice", "once"));
  kiln.save("crlf.md", "One.\r\nTwo.\r\n");
  linux.save("glazes/céladon.md", "Dip twice.\nFire to cone 10.\n");
  await linux.fire("Stop");
  t.deepEqual(await kiln.fire("Stop"), {});
  for (const clone of [kiln, linux]) await clone.fire("SessionStart");
  const notes = { "crlf.md": "One.\r\nTwo.\r\n", "glazes/céladon.md": "Dip once.\nFire to cone 10.\n" };
  t.deepEqual(await server.notes(), notes);
  for (const [path, text] of Object.entries(notes))
    t.deepEqual([kiln.read(path), linux.read(path)], [text, text]);
});

testOnWindows("a drive letter in either case is one checkout, and so is its worktree", async (t) => {
  const { server, windows, kiln } = await setup(t, { "a.md": "A\n", "b.md": "B\n" });
  const lower = (path) => path.replace("C:", "c:");
  const { systemMessage, hookSpecificOutput } = await kiln.fire("SessionStart", lower(kiln.root));
  t.is(systemMessage, undefined);
  t.regex(hookSpecificOutput.watchPaths[0], /\\c--users-/);
  // Windows has found the directory that init made under the other spelling.
  rmSync(kiln.file("a.md"));
  t.deepEqual(await kiln.fire("Stop"), {});
  t.deepEqual(await server.notes(), { "b.md": "B\n" });

  const [tree, gitDir] = [`${windows.home}\\src\\fix`, `${kiln.root}\\.git\\worktrees\\fix`];
  write(onLinux(`${tree}\\.git`), `gitdir: ${gitDir.replaceAll("\\", "/")}\n`);
  write(onLinux(`${gitDir}\\gitdir`), `${tree.replaceAll("\\", "/")}/.git\n`);
  write(onLinux(`${gitDir}\\commondir`), "../..\n");
  t.deepEqual((await kiln.fire("SessionStart", lower(tree))).hookSpecificOutput.watchPaths, [kiln.dir]);

  write(onLinux(`${windows.home}\\.claude.json`), { projects: { [kiln.root]: {}, [lower(kiln.root)]: {} } });
  const { stdout } = await windows.run(["init"]);
  t.is(stdout.match(/acme\/kiln/g)?.length, 1);
  t.notRegex(stdout, /No checkout was found/);
});

testOnWindows(
  "a note that Windows cannot hold is named, stays on the server, and stops no other",
  async (t) => {
    const unfit = ["CON.md", "nul/a.md", "ab:c.md", "a\\b.md", "why?.md", "end./a.md", "end /a.md", "api.md"];
    unfit.push("LONGFO~1/a.md", "pictures/a.md");
    const fit = ["API.md", "long folder/b.md", `${"deep/".repeat(60)}far.md`];
    const notes = Object.fromEntries([...unfit, ...fit].map((path) => [path, `The text of ${path}\n`]));
    const { server, kiln } = await setup(t, notes);
    kiln.save("Pictures/kiln.png", "");

    t.regex((await kiln.fire("SessionStart")).systemMessage, /Windows does not allow this name/);
    kiln.save("new.md", "New.\n");
    await kiln.fire("Stop");
    const { code, stderr } = await kiln.recall("sync");
    t.is(code, 1);
    t.deepEqual(
      unfit.filter((path) => !stderr.includes(`skipped ${path}: `)),
      [],
    );
    t.deepEqual(
      kiln.names().filter((name) => name.endsWith(".md")),
      [...fit, "new.md"].sort(),
    );
    t.deepEqual(await server.notes(), { ...notes, "new.md": "New.\n" });
  },
);

testOnWindows(
  "a note that is open waits for the next sync, and one that is read-only does not",
  async (t) => {
    const paths = ["open.md", "locked.md", "read-only.md", "free.md"];
    const { server, windows, kiln, linux } = await setup(
      t,
      Object.fromEntries(paths.map((path) => [path, `${path}\n`])),
    );
    await Promise.all([kiln.fire("SessionStart"), linux.fire("SessionStart")]);
    for (const path of paths) linux.save(path, `${path}\nMore.\n`);
    await linux.fire("Stop");
    chmodSync(kiln.file("read-only.md"), 0o444);
    const releases = await Promise.all([
      windows.hold(`${kiln.dir}\\open.md`),
      windows.hold(`${kiln.dir}\\locked.md`, { alone: true }),
    ]);
    const changed = () => paths.filter((path) => kiln.read(path).includes("More."));

    const { code, stderr } = await kiln.recall("sync");
    t.is(code, 0, stderr);
    t.regex(stderr, /open.md waits/);
    t.regex(stderr, /locked.md waits/);
    t.deepEqual(changed(), ["read-only.md", "free.md"]);
    t.is(statSync(kiln.file("read-only.md")).mode & 0o200, 0);

    await Promise.all(releases.map((release) => release()));
    t.like(await kiln.recall("sync"), { code: 0 });
    t.deepEqual(changed(), paths);
    t.deepEqual(Object.keys(await server.notes()).sort(), paths.toSorted());
  },
);

testOnWindows("watch syncs both ways", async (t) => {
  const { server, kiln } = await setup(t);
  await kiln.start("watch").printed(/Watching/);
  kiln.save("here.md", "From Windows.\n");
  await until(async () => (await server.notes())["here.md"]);
  await server.put("there.md", "From Linux.\n");
  await until(() => existsSync(kiln.file("there.md")));
  t.is(kiln.read("there.md"), "From Linux.\n");
});

testOnWindows("the doctor runs the hook, and init mends one whose Node is gone", async (t) => {
  const { windows, kiln } = await setup(t);
  write(onLinux(`${windows.home}\\bin\\recall.cmd`), '@node "%~dp0recall.mjs" %*\r\n');
  const env = { Path: `C:\\Program Files\\nodejs;${windows.home}\\bin` };
  const viaCmd = windows.start("C:\\Windows\\System32\\cmd.exe", ["/c", "recall", "doctor"], {
    cwd: kiln.root,
    env,
  });
  t.regex((await viaCmd.ended).stdout, /ok +hooks[\s\S]*No problems/);

  write(windows.settingsFile, readFileSync(windows.settingsFile, "utf8").replaceAll("nodejs", "gone"));
  t.regex((await kiln.recall("doctor")).stdout, /problem +hooks +they could not be run.*gone.*recall init/);
  await kiln.recall("init");
  t.is((await kiln.recall("doctor")).code, 0);

  const program = onLinux(`${windows.home}\\.recall\\hook`);
  renameSync(program, `${dirname(program)}/elsewhere`);
  t.regex((await kiln.fire("Stop")).systemMessage, /could not run/);
  t.deepEqual(await kiln.fire("PreToolUse"), {});
});

testOnWindows("without git, settings that only git can read pause the checkout", async (t) => {
  const { server, windows, kiln } = await setup(t);
  kiln.save("a.md", "A\n");
  write(onLinux(`${windows.home}\\.gitconfig`), "[include]\r\n\tpath = more\r\n");
  t.regex((await kiln.fire("SessionStart")).systemMessage, /it takes git to read .*\.gitconfig/);
  t.deepEqual(await server.notes(), {});
});

testOnWindows(
  "the MCP server runs as it is registered, and refuses a name that Windows cannot hold",
  async (t) => {
    const { server, windows, kiln } = await setup(t, { "glaze.md": "Dip twice.\n" });
    t.like(await kiln.recall("init", "--agent", "gemini", "--yes"), { code: 0 });
    const { mcpServers } = JSON.parse(
      readFileSync(onLinux(`${windows.home}\\.gemini\\settings.json`), "utf8"),
    );
    const save = (path) => ({
      name: "save_note",
      arguments: { path, description: "Firing", content: "Cone 6." },
    });
    const [read, ...saves] = await windows.callTools(mcpServers.recall, kiln.root, [
      { name: "read_note", arguments: { path: "glaze.md" } },
      ...["kiln/firing.md", "ab:c.md", "CON.md"].map(save),
    ]);
    t.regex(read.content[0].text, /Dip twice/);
    t.deepEqual(
      saves.map(({ isError = false }) => isError),
      [false, true, true],
    );
    t.deepEqual(Object.keys(await server.notes()).sort(), ["MEMORY.md", "glaze.md", "kiln/firing.md"]);
  },
);

testOnWindows("upgrade replaces the running command, and uninstall takes Recall off", async (t) => {
  const { server, windows, kiln } = await setup(t, { "CON.md": "Text.\n" });
  const client = readFileSync(onLinux(windows.client), "utf8");
  write(onLinux(windows.client), `${client}// Another build.\n`);
  t.regex((await windows.run(["upgrade"])).stdout, /Replaced/);
  t.true(readFileSync(onLinux(windows.client), "utf8") === client);

  await kiln.fire("SessionStart");
  kiln.save("last.md", "Last.\n");
  const { code, stderr } = await windows.run(["uninstall", "--yes"]);
  t.is(code, 0, stderr);
  t.deepEqual(await server.notes(), { "CON.md": "Text.\n", "last.md": "Last.\n" });
  t.is(readFileSync(windows.settingsFile, "utf8"), "{}\n");
  t.false(existsSync(onLinux(`${windows.home}\\.recall`)));
});
