import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { createMachine } from "../support/cli.js";
import { hostOf, isOnDisk } from "../support/host.js";
import { noteOf, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

async function setup(t) {
  const server = await startServer(t, { clock: systemClock });

  /** A machine that syncs one directory with the real `recall`. */
  function laptop() {
    const machine = createMachine(t, { RECALL_URL: server.url, RECALL_TOKEN: server.token });
    const dir = join(machine.home, "notes");
    mkdirSync(dir);
    return {
      write: (name, text) => writeFileSync(join(dir, name), text),
      notes: () =>
        Object.fromEntries(readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), "utf8")])),
      loseState: () => rmSync(join(machine.home, ".recall/state"), { recursive: true }),
      sync: (key = projectKey, ...more) => machine.run(["sync", "--dir", dir, "--project", key, ...more]),
    };
  }
  const first = laptop();
  first.write("note.md", "one\n");
  t.is((await first.sync()).code, 0);
  return { server, host: hostOf(t, server), first, laptop };
}

test("a program that reads a renamed or removed key is told, and does not find it empty", async (t) => {
  const { server, host } = await setup(t);
  async function requireRefusals(key, reason) {
    const notes = server.root.project(key);
    for (const method of ["read", "search", "history"]) await refused(t, notes[method]("note.md"), reason);
    await refused(t, notes.list(), reason);
    await refused(t, notes.readVersion("1"), reason);
    await refused(
      t,
      notes.update("note.md", (text) => text.replace("one", "two")),
      reason,
    );
    t.regex((await server.http(`GET /v1/note?project_key=${key}&file_path=note.md`)).text, /the owner re/);
  }
  await host.succeeds("admin", "rename", projectKey, "acme/shop", "--yes");
  await requireRefusals(projectKey, "project_renamed");
  await host.succeeds("admin", "remove", "acme/shop", "--yes");
  await requireRefusals("acme/shop", "project_removed");
});

test("a client of a renamed project is told, keeps its notes, and goes on under the new key", async (t) => {
  const { server, host, first } = await setup(t);
  await host.succeeds("admin", "rename", projectKey, "acme/shop", "--yes");
  first.write("note.md", "one\nunsent\n");

  const { code, stderr } = await first.sync();
  t.is(code, 1);
  t.regex(stderr, /renamed this project to "acme\/shop"/);
  t.is((await first.sync("acme/shop")).code, 0);
  t.deepEqual(first.notes(), { "note.md": "one\nunsent\n" });
  const { file } = await server.root.sync.getFile({ projectKey: "acme/shop", filePath: "note.md" });
  t.is(file.content, "one\nunsent\n");
});

test("a client of a removed project is told, keeps its notes, and goes on once it is restored", async (t) => {
  const { server, host, first } = await setup(t);
  const { backup } = await host.json("admin", "remove", projectKey, "--yes");
  first.write("note.md", "one\nunsent\n");

  const { code, stderr } = await first.sync();
  t.is(code, 1);
  t.regex(stderr, /removed this project/);
  t.deepEqual(first.notes(), { "note.md": "one\nunsent\n" });

  await host.succeeds("admin", "restore", projectKey, backup, "--yes");
  t.is((await first.sync()).code, 0);
  t.is(await noteOf(server.root).read(), "one\nunsent\n");
});

test("a client that was told of a removal sends its notes to the reopened key", async (t) => {
  const { server, host, first } = await setup(t);
  await host.succeeds("admin", "remove", projectKey, "--yes");
  await first.sync();
  await host.succeeds("admin", "reopen", projectKey);

  t.is((await first.sync()).code, 0);
  t.is(await noteOf(server.root).read(), "one\n");
});

test("a forgotten note leaves every machine, and an edited copy is moved out and reported", async (t) => {
  const { server, host, first, laptop } = await setup(t);
  const second = laptop();
  await second.sync();
  second.write("note.md", "one\nmy edit\n");
  await host.succeeds("forget", projectKey, "note.md", "--yes");

  const [, edited] = await Promise.all([first.sync(), second.sync(projectKey, "--json")]);
  t.deepEqual([first.notes(), second.notes()], [{}, {}]);
  const [{ moved_to: movedTo }] = JSON.parse(edited.stdout).set_aside;
  t.is(edited.code, 1);
  t.true(edited.stderr.includes(movedTo));
  t.is(readFileSync(movedTo, "utf8"), "one\nmy edit\n");

  second.write("note.md", "afresh\n");
  t.is((await second.sync()).code, 0);
  t.is(await noteOf(server.root).read(), "afresh\n");
});

const LEAK = "one\nthe door code is xq7z4242\n";

for (const [mishap, happen] of Object.entries({
  "the server is restored": ({ server, host, withSecret }) =>
    server.restart(() => host.succeeds("restore", withSecret)),
  "the server is restored to before the note": ({ server, host, withoutNote }) =>
    server.restart(() => host.succeeds("restore", withoutNote)),
  "the project is renamed": ({ host }) => host.succeeds("admin", "rename", projectKey, "acme/shop", "--yes"),
  "the machine loses its state": ({ first }) => first.loseState(),
})) {
  test(`an unsent edit does not bring a forgotten note back after ${mishap}`, async (t) => {
    const { server, host, first } = await setup(t);
    const withoutNote = (await host.json("backup")).path;
    first.write("leak.md", LEAK);
    await first.sync();
    const withSecret = (await host.json("backup")).path;
    first.write("note.md", "one\ntwo\n");
    await first.sync();
    first.write("leak.md", `${LEAK}my edit\n`);
    await host.succeeds("forget", projectKey, "leak.md", "--yes");
    await happen({ server, host, first, withoutNote, withSecret });

    const key = mishap.includes("renamed") ? "acme/shop" : projectKey;
    const [{ moved_to: movedTo }] = JSON.parse((await first.sync(key, "--json", "--yes")).stdout).set_aside;
    t.is(readFileSync(movedTo, "utf8"), `${LEAK}my edit\n`);
    t.deepEqual(first.notes(), { "note.md": "one\ntwo\n" });
    t.false(isOnDisk(server, "xq7z4242"));

    first.write("leak.md", "afresh\n");
    t.is((await first.sync(key)).code, 0);
    t.is((await server.root.sync.getFile({ projectKey: key, filePath: "leak.md" })).file.content, "afresh\n");
  });
}

test("a text that was erased along with a secret can be written again, there and in another project", async (t) => {
  const { server, host, first, laptop } = await setup(t);
  first.write("note.md", LEAK);
  await first.sync();
  await host.succeeds("forget", projectKey, "note.md", "--yes");
  await first.sync();

  for (const [machine, key] of [
    [laptop(), "acme/shop"],
    [first, projectKey],
  ]) {
    machine.write("note.md", "one\n");
    t.is((await machine.sync(key)).code, 0);
    t.deepEqual(machine.notes(), { "note.md": "one\n" });
    t.is((await server.root.sync.getFile({ projectKey: key, filePath: "note.md" })).file.content, "one\n");
  }
});

test("after a restore, a client sends what the snapshot lacks", async (t) => {
  const { server, host, first } = await setup(t);
  const { path } = await host.json("backup");
  first.write("note.md", "one\nlate\n");
  await first.sync();
  await server.restart(() => host.succeeds("restore", path));

  t.regex((await first.sync()).stderr, /backup/);
  t.is(await noteOf(server.root).read(), "one\nlate\n");
});
