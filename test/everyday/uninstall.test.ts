import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { slugOf } from "../../src/agents/claude/machine.js";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { listenWith } from "../support/listener.js";

const SETTINGS = '{\n  "model": "opus"\n}\n';

/** A machine that has a key, hooks, and a checkout in which a session has run. */
async function setup(t, recallHome = ".recall") {
  const server = await startSyncServer(t);
  const machine = createMachine(t);
  const home = join(machine.home, recallHome);
  machine.env.RECALL_HOME = home;
  const settings = write(join(machine.home, ".claude/settings.json"), SETTINGS);
  await machine.run(["connect", server.url, "--global", "me"], { env: { RECALL_TOKEN: server.token } });
  await machine.recall("init", "--agent", "claude,codex,gemini", "--yes");
  const kiln = cloneOn(machine);
  const session = { session_id: "one", tool_input: { file_path: join(kiln.dir, "a.md") }, tool_use_id: "1" };
  for (const event of ["SessionStart", "UserPromptSubmit", "PreToolUse"]) await kiln.fire(event, {}, session);
  kiln.save("a.md", "A\n");
  for (const event of ["PostToolUse", "Stop"]) await kiln.fire(event, {}, session);
  const isLive = async () => !(await server.root.enrollment.listDevices({})).devices[0].revokedAt;
  return { server, machine, kiln, home, settings, isLive };
}

test.serial(
  "uninstall sends every directory's edits, and leaves nothing of Recall's but the notes",
  async (t) => {
    const { server, machine, kiln, home, settings, isLive } = await setup(t);
    const loose = join(machine.home, "notes");
    write(join(loose, "b.md"), "B\n");
    await machine.recall("sync", "--dir", loose, "--project", "me/notes", "--shared");
    const [unsynced, ignored] = ["new", "secret"].map((name) =>
      cloneOn(machine, name, `https://git.example/acme/${name}`),
    );
    await ignored.fire("SessionStart");
    await unsynced.fire("CwdChanged");
    await machine.recall("ignore", "acme/secret");
    for (const clone of [kiln, unsynced, ignored]) clone.save("a.md", "A\nMore.\n");
    write(join(loose, "b.md"), "B\nMore.\n");
    write(join(loose, "global/c.md"), "C\n");

    t.like(await machine.run(["uninstall"]), { code: 1 });
    t.true(await isLive());
    t.regex(await machine.recall("uninstall", "--yes"), /Sent 4 changes/);
    for (const key of ["acme/kiln", "acme/new"])
      t.deepEqual(await server.notes(key), { "a.md": "A\nMore.\n" });
    t.deepEqual(await server.notes("me/notes"), { "b.md": "B\nMore.\n" });
    t.deepEqual(await server.notes("global:me"), { "c.md": "C\n" });
    t.deepEqual(await server.notes("acme/secret"), {});

    t.false(await isLive());
    t.deepEqual(existsSync(home) && readdirSync(home, { recursive: true }), false);
    t.is(readFileSync(settings, "utf8"), SETTINGS);
    for (const file of [".codex/config.toml", ".codex/hooks.json", ".gemini/settings.json"].map((name) =>
      join(machine.home, name),
    ))
      t.notRegex(existsSync(file) ? readFileSync(file, "utf8") : "", /recall/);
    t.is(kiln.read("a.md"), "A\nMore.\n");
    t.like(await machine.run(["uninstall", "--yes"]), { code: 0 });
  },
);

test.serial("a former server that is gone stops it before the key in use is revoked", async (t) => {
  const { server, machine, isLive } = await setup(t);
  // The saved devices are listed by address, and this one's comes last.
  const former = await startSyncServer(t);
  for (const url of [former.url.replace("127.0.0.1", "localhost"), server.url])
    await machine.run(["connect", url], { env: { RECALL_TOKEN: server.token } });
  await former.stop();
  t.regex((await machine.run(["uninstall", "--yes"])).stderr, /cannot reach .*Nothing was removed/);
  t.true(await isLive());
});

test.serial("uninstall stops at what cannot be sent, and names it", async (t) => {
  const { server, machine, kiln, home, settings, isLive } = await setup(t);
  kiln.save("odd.md", "U\0T\0F\0");
  t.regex(
    (await machine.run(["uninstall", "--yes"])).stderr,
    /lacks 1 change in .*: odd.md.*\n.*nothing was removed/,
  );
  t.true(await isLive());

  kiln.remove("odd.md");
  await server.stop();
  t.regex(
    (await machine.run(["uninstall", "--yes"])).stderr,
    /Nothing was removed; for a server that is gone/,
  );
  rmSync(kiln.root, { recursive: true });
  kiln.save("late.md", "Late.\n");
  t.regex((await machine.run(["uninstall", "--yes"])).stderr, /late.md \(no checkout uses/);
  t.regex(readFileSync(settings, "utf8"), /recall-hook/);

  const { code, stderr } = await machine.run(["uninstall", "--yes", "--force"]);
  t.is(code, 0);
  t.regex(stderr, /recall devices revoke dev_/);
  t.false(existsSync(home));
  t.is(kiln.read("late.md"), "Late.\n");
});

test.serial("a note of the server's that this disk cannot hold does not stop it", async (t) => {
  const { server, machine, kiln } = await setup(t);
  await server.put(`${"記".repeat(90)}.md`, "Text.\n");
  t.like(await kiln.recall("sync"), { code: 1 });
  t.like(await machine.run(["uninstall", "--yes"]), { code: 0 });
});

test.serial("where Recall's home is the owner's own, only Recall's files go", async (t) => {
  const { machine, kiln, home } = await setup(t, ".");
  const theirs = ["cache/thumb.png", "hook/pre-commit", "state/app.db", `sessions/${"a".repeat(32)}.json`];
  theirs.push("devices/printer.json", "state/window.json", "set-aside/note-1/lost.md", "taxes.pdf");
  for (const path of theirs) write(join(home, path), '{"theirs": true}');
  t.like(await kiln.recall("sync"), { code: 0, stderr: "" });
  await machine.recall("uninstall", "--yes");
  const left = readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name).slice(home.length + 1))
    .filter((path) => !/^(\.|kiln)/.test(path));
  t.deepEqual(left.sort(), theirs.sort());

  const other = write(join(home, "editor/settings.json"), "{}");
  await machine.run(["uninstall", "--yes", "--force"], { env: { RECALL_HOME: join(home, "editor") } });
  t.true(existsSync(other));
});

for (const first of [[], ["disconnect"]]) {
  test.serial(`a moved server is told at its new address alone, by ${first[0] ?? "uninstall"}`, async (t) => {
    const [server, machine] = [await startSyncServer(t), createMachine(t)];
    const former = await listenWith(t, server, {});
    await machine.run(["connect", former.url], { env: { RECALL_TOKEN: server.token } });
    await former.close();
    await machine.recall("connect", server.url);
    for (const command of [...first, "uninstall"]) t.like(await machine.run([command, "--yes"]), { code: 0 });
    t.truthy((await server.root.enrollment.listDevices({})).devices[0].revokedAt);
  });
}

test.serial("settings and notes that variables had moved are found without them", async (t) => {
  const { server, machine, kiln, home } = await setup(t);
  const dir = join(machine.home, "work");
  const env = { CLAUDE_CONFIG_DIR: dir, CODEX_HOME: dir, GEMINI_CLI_HOME: dir };
  const glaze = cloneOn(machine, "glaze", "https://git.example/acme/glaze");
  await machine.run(["init", "--agent", "claude,codex,gemini", "--yes"], { env, cwd: glaze.root });
  write(join(dir, "projects", slugOf(glaze.root), "memory/b.md"), "B\n");
  t.regex(await machine.recall("init", "--remove"), /still in .*work.settings.json/);
  t.true(existsSync(join(home, "hook")));

  await machine.recall("uninstall", "--yes");
  for (const file of ["settings.json", "config.toml", "hooks.json", ".gemini/settings.json"].map((name) =>
    join(dir, name),
  ))
    t.notRegex(existsSync(file) ? readFileSync(file, "utf8") : "", /recall/);
  t.deepEqual(await server.notes("acme/glaze"), { "b.md": "B\n" });
  t.is(kiln.read("a.md"), "A\n");
});

test.serial("settings that cannot be edited stop it before the key is revoked, and are named", async (t) => {
  const { machine, settings, isLive } = await setup(t);
  const gemini = join(machine.home, ".gemini/settings.json");
  const text = readFileSync(gemini, "utf8");
  for (const damaged of ["{bad", `${text}}`, Buffer.from(`\ufeff${text}`, "utf16le")]) {
    writeFileSync(gemini, damaged);
    t.regex((await machine.run(["uninstall", "--yes"])).stderr, /gemini.settings.json.*Nothing was removed/);
    t.true(await isLive());
  }
  const { stdout, stderr } = await machine.run(["uninstall", "--yes", "--force", "--json"]);
  t.regex(stderr, /entries out of .*gemini.settings.json by hand/);
  t.like(JSON.parse(stdout), { uninstalled: true, unedited: [gemini] });
  t.is(readFileSync(settings, "utf8"), SETTINGS);
});

test.serial("notes that have never synced are named, whether or not their checkout is found", async (t) => {
  const { machine } = await setup(t);
  const [lost, found] = ["lost", "found"].map((name) =>
    cloneOn(machine, name, `https://git.example/acme/${name}`),
  );
  for (const clone of [lost, found]) clone.save("a.md", "A\n");
  write(join(machine.home, ".claude.json"), { projects: { [found.root]: {} } });
  const { stdout, stderr } = await machine.run(["uninstall", "--yes", "--json"]);
  t.regex(stderr, /found.memory has never synced.*\n.*no checkout was found for .*lost.memory/);
  t.deepEqual(JSON.parse(stdout).never_synced, [found.dir, lost.dir]);
});

for (const command of ["uninstall", "disconnect"]) {
  test.serial(`${command} calls a renamed device by its new name`, async (t) => {
    const { server, machine } = await setup(t);
    const [{ id }] = (await server.root.enrollment.listDevices({})).devices;
    await server.root.enrollment.renameDevice({ deviceId: id, name: "attic" });
    t.regex(await machine.recall(command, "--yes"), /(Revoked|Disconnected) attic /);
  });
}
