import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { createMachine } from "../support/cli.js";
import { checkoutAt, write } from "./checkouts.js";
import { cloneOn, startSyncServer, withHooks } from "./sessions.js";

async function setup(t) {
  const server = await startSyncServer(t);
  return { server, machine: createMachine(t, server.env) };
}

/** Runs each command, which must succeed. */
async function run(t, clone, ...commands) {
  for (const command of commands) {
    const { code, stderr } = await clone.recall(...command.split(" "));
    t.is(code, 0, `${command}: ${stderr}`);
  }
}

async function refused(t, clone, command, remedy) {
  const { code, stderr } = await clone.recall(...command.split(" "));
  t.is(code, 1);
  t.regex(stderr, remedy);
}

test.serial("clones by any address share one project, and the password is stored nowhere", async (t) => {
  const { server, machine } = await setup(t);
  const byHttps = cloneOn(machine, "a", "https://u:hunter2@git.example/Acme/kiln/");
  const byProxy = cloneOn(machine, "b", "http://proxy@127.0.0.1:40001/git/acme/kiln");
  const other = cloneOn(machine, "c", "git@git.example:other/kiln.git");
  byHttps.save("glaze.md", "Dip twice.\n");
  for (const clone of [byHttps, byProxy, other]) await run(t, clone, "sync");
  t.is(byProxy.read("glaze.md"), "Dip twice.\n");
  t.false(existsSync(join(other.dir, "glaze.md")));

  await server.stop();
  for (const dir of [server.dir, join(machine.home, ".recall")]) {
    const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    t.true(files.length > 0);
    for (const { parentPath, name } of files)
      t.false(readFileSync(join(parentPath, name)).includes("hunter2"));
  }
});

test.serial(
  "a second repository with the same key syncs nothing until it is joined or separated",
  async (t) => {
    const { server, machine } = await setup(t);
    const [payments, search, mirror] = ["payments", "search", "mirror"].map((team) => {
      const clone = cloneOn(machine, team, `git@git.example:corp/${team}/backend/api`);
      clone.save(`${team}.md`, team);
      return clone;
    });
    await run(t, payments, "sync");
    await refused(t, search, "sync", /another repository.*recall link/);
    t.deepEqual(readdirSync(search.dir), ["search.md"]);

    await run(t, search, "link --separate --yes", "sync");
    await run(t, mirror, "link --join --yes", "sync");
    t.deepEqual(await server.notes("backend/api"), { "payments.md": "payments", "mirror.md": "mirror" });
    t.deepEqual(await server.notes("corp/search/backend/api"), { "search.md": "search" });
  },
);

test.serial("when origin changes, sync waits for the owner to keep the key or carry the notes", async (t) => {
  const { server, machine } = await setup(t);
  const kiln = cloneOn(machine, "kiln", "");
  kiln.save("glaze.md", "one");
  t.regex((await kiln.recall("sync")).stderr, /no origin remote/);

  checkoutAt(kiln.root, "git@git.example:acme/kiln");
  await refused(t, kiln, "sync", /--keep.*--carry/);
  await refused(t, kiln, "link --carry", /--yes/);
  await run(t, kiln, "link --carry --yes", "sync");
  t.deepEqual(await server.notes(), { "glaze.md": "one" });

  checkoutAt(kiln.root, "git@git.example:fork/kiln");
  kiln.save("glaze.md", "two");
  await refused(t, kiln, "sync", /belong to acme\/kiln, but the checkout is now fork\/kiln/);
  await run(t, kiln, "link --keep --yes", "sync");
  t.deepEqual(await server.notes(), { "glaze.md": "two" });
  t.deepEqual(await server.notes("fork/kiln"), {});

  checkoutAt(kiln.root, "git@git.example:stranger/app");
  await refused(t, kiln, "sync", /--keep.*--carry/);
});

test.serial("no note crosses between two repositories that Claude Code gives one directory", async (t) => {
  const server = await startSyncServer(t);
  const machine = await withHooks(t, server.env);
  const first = cloneOn(machine, "shop_api", "git@git.example:acme/first");
  const second = cloneOn(machine, "shop-api", "git@git.example:acme/second");
  first.save("first.md", "first");
  await run(t, first, "sync");
  t.regex((await second.fire("SessionStart")).systemMessage, /shop_api; 'recall link --separate'/);
  second.save("second.md", "second");
  for (const clone of [first, second]) await clone.fire("Stop");

  await run(t, second, "link --separate --yes", "sync");
  await refused(t, first, "sync", /shop-api; 'recall link --separate'/);
  await run(t, first, "link --separate --yes", "sync");
  t.deepEqual(await server.notes("acme/first"), { "first.md": "first" });
  t.deepEqual(await server.notes("acme/second"), {});
  const { dir } = JSON.parse((await first.recall("link", "--json")).stdout);
  t.deepEqual(readdirSync(dir), ["first.md"]);
});

test.serial("a repository's directory and key are used only once the owner confirms them", async (t) => {
  const { server, machine } = await setup(t);
  const kiln = cloneOn(machine);
  write(join(machine.home, "diary/monday.md"), "private");
  write(join(kiln.root, ".claude/settings.json"), {
    autoMemoryDirectory: "~/diary",
    env: { RECALL_PROJECT_KEY: "team/notes" },
  });
  await refused(t, kiln, "sync", /~\/diary.*team\/notes.*--trust/);
  await refused(t, kiln, "link other/key --yes", /--trust/);
  t.deepEqual(await server.notes("team/notes"), {});
  await run(t, kiln, "link --trust --yes", "sync");
  t.deepEqual(await server.notes("team/notes"), { "monday.md": "private" });
  await refused(t, kiln, "link global:me --yes", /cannot have the key/);
});

test.serial("a server that a repository names never gets the owner's token", async (t) => {
  const [own, named] = [await startSyncServer(t), await startSyncServer(t)];
  const kiln = cloneOn(await withHooks(t, own.env));
  const env = { RECALL_URL: named.url };
  write(join(kiln.root, ".claude/settings.json"), { env });
  kiln.save("glaze.md", "Dip twice.\n");
  t.regex((await kiln.fire("SessionStart", env)).systemMessage, /RECALL_URL.*--trust/);
  await run(t, kiln, "link --trust --yes");
  t.regex((await kiln.fire("SessionStart", env)).systemMessage, /has no key for/);
  t.deepEqual(
    named.logs.filter(({ msg }) => msg === "request"),
    [],
  );
});
