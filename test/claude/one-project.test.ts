import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { saveRecord } from "../../src/agents/claude/records.js";
import { createMachine } from "../support/cli.js";
import { scrape } from "../support/metrics.js";
import { checkoutAt, git, write } from "./checkouts.js";
import { cloneOn, startSyncServer, withHooks } from "./sessions.js";

const AZURE_HTTPS = "https://dev.azure.com/corp/My%20Proj/_git/repo";
const AZURE_SSH = "git@ssh.dev.azure.com:v3/corp/My%20Proj/repo";

async function setup(t) {
  const server = await startSyncServer(t);
  /** A clone on a machine of its own. */
  async function clone(origin, notes = {}) {
    const machine = await withHooks(t, server.env);
    const made = { ...cloneOn(machine, "app", origin), machine };
    for (const [path, content] of Object.entries(notes)) made.save(path, content);
    return made;
  }
  return { server, clone };
}

/** Runs each command, which must succeed, and returns what the last one warned of. */
async function run(t, clone, ...commands) {
  let result;
  for (const command of commands) {
    result = await clone.recall(...command.split(" "));
    t.is(result.code, 0, `${command}: ${result.stderr}`);
  }
  return result.stderr;
}

test.serial("one path on two hosts is two projects, unless they are joined", async (t) => {
  const { server, clone } = await setup(t);
  const [employer, client, mirror, second] = await Promise.all(
    ["employer", "client", "mirror", "client"].map((name, at) =>
      clone(`git@git.${name}.test:platform/api`, at < 3 ? { [`${name}.md`]: name } : {}),
    ),
  );
  await run(t, employer, "sync");
  t.regex((await client.fire("SessionStart")).systemMessage, /another repository \(git.employer.test/);
  t.deepEqual(readdirSync(client.dir), ["client.md"]);

  await run(t, client, "link --separate --yes", "sync");
  t.regex((await second.recall("sync")).stderr, /recall link git.client.test\/platform\/api/);
  await run(t, mirror, "link --join --yes", "sync");
  t.deepEqual(await server.notes("platform/api"), { "employer.md": "employer", "mirror.md": "mirror" });
  t.deepEqual(await server.notes("git.client.test/platform/api"), { "client.md": "client" });
  t.notRegex((await employer.recall("doctor")).stdout, /client/);
});

test.serial("a server on loopback is a host, on which two machines meet", async (t) => {
  const { clone } = await setup(t);
  await run(t, await clone("http://localhost:3000/platform/api", { "a.md": "A.\n" }), "sync");
  const second = await clone("ssh://git@127.0.0.1:2222/platform/api");
  await run(t, second, "sync");
  t.true(second.has("a.md"));
  const named = await clone("https://git.client.test/platform/api");
  t.regex((await named.recall("sync")).stderr, /another repository \(localhost/);
});

test.serial("a cloud checkout waits to be told which of two hosts it is on", async (t) => {
  const { server, clone } = await setup(t);
  const proxy = "http://local_proxy@127.0.0.1:40001/git/platform/api";
  await run(t, await clone("git@git.employer.test:platform/api", { "employer.md": "E.\n" }), "sync");
  t.is(await run(t, await clone(proxy), "sync"), "");
  await run(t, await clone("git@git.client.test:platform/api"), "link --separate --yes");

  const cloud = await clone(proxy, { "cloud.md": "C.\n" });
  await cloud.fire("Stop");
  t.regex((await cloud.fire("SessionStart")).systemMessage, /also a repository on git.client.test/);
  t.deepEqual(readdirSync(cloud.dir), ["cloud.md"]);
  t.deepEqual(await server.notes("platform/api"), { "employer.md": "E.\n" });
  await run(t, cloud, "link platform/api --yes", "sync");
  t.true(cloud.has("employer.md"));
});

test.serial("a copied home that takes another name has local keys of its own", async (t) => {
  const server = await startSyncServer(t);
  const machine = createMachine(t);
  const connect = (name) => machine.run(["connect", server.url, "--name", name], { env: server.env });
  const app = cloneOn(machine, "app", "");
  const key = async () => JSON.parse((await app.recall("link", "--json")).stdout).project_key;
  await connect("vm");
  app.save("a.md", "A.\n");
  await run(t, app, "sync");
  const original = await key();
  await connect("vm");
  t.is(await key(), original);

  await connect("vm-two");
  app.save("b.md", "B.\n");
  await run(t, app, "sync");
  t.deepEqual(await server.notes(original), { "a.md": "A.\n" });
  t.deepEqual(await server.notes(await key()), { "a.md": "A.\n", "b.md": "B.\n" });
});

/** Two containers with one `~/.claude` and one path for their checkouts, and a Recall home each. */
async function containers(t, origins) {
  const server = await startSyncServer(t);
  const machine = createMachine(t, server.env);
  const workspace = cloneOn(machine, "workspace");
  const enter = (at) => {
    machine.env.RECALL_HOME = join(machine.home, `recall-${at}`);
    // The other container's checkout is kept, so that its inode is not used again.
    renameSync(workspace.root, join(machine.home, `unmounted-${readdirSync(machine.home).length}`));
    checkoutAt(workspace.root, origins[at]);
  };
  return { server, workspace, enter };
}

for (const origins of [
  ["https://git.example/acme/first", "https://git.example/acme/second"],
  ["https://git.employer.test/acme/first", "https://git.client.test/acme/first"],
  ["", ""],
]) {
  test.serial(`containers that share a memory directory both pause: ${origins.join(" and ")}`, async (t) => {
    const { server, workspace, enter } = await containers(t, origins);
    enter(0);
    workspace.save("first.md", "first");
    await run(t, workspace, "sync");
    enter(1);
    t.regex((await workspace.recall("sync")).stderr, /at this same path; 'recall link --separate'/);
    workspace.save("second.md", "second");
    await run(t, workspace, "link --separate --yes");
    await workspace.recall("sync");
    enter(0);
    t.regex((await workspace.recall("sync")).stderr, /at this same path/);
    t.is(server.leaves().filter(({ action }) => action === "push").length, 1);
  });
}

test.serial("a new container goes on with the same repository, however it was cloned", async (t) => {
  const { server, workspace, enter } = await containers(t, [
    "git@git.example:acme/kiln",
    "https://git.example/acme/kiln",
  ]);
  for (const at of [0, 1]) {
    enter(at);
    workspace.save(`${at}.md`, "Text.\n");
    await run(t, workspace, "sync");
  }
  t.deepEqual(Object.keys(await server.notes()), ["0.md", "1.md"]);
});

test.serial("notes under both older spellings of Azure DevOps meet, also on a new machine", async (t) => {
  const { server, clone } = await setup(t);
  const push = (tail, filePath, content) =>
    server.root.sync.push({ projectKey: tail, remote: `corp/${tail}`, filePath, content });
  await push("my proj/repo", "MEMORY.md", "- [A](a.md)\n");
  await push("my%20proj/repo", "MEMORY.md", "- [B](b.md)\n");
  await push("my%20proj/repo", "b.md", "B.\n");

  const byHttps = await clone(AZURE_HTTPS);
  t.is((await byHttps.fire("SessionStart")).systemMessage, undefined);
  t.is(byHttps.read("MEMORY.md"), "- [A](a.md)\n- [B](b.md)\n");
  t.is(byHttps.read("b.md"), "B.\n");

  byHttps.save("MEMORY.md", "- [A](a.md)\n");
  byHttps.remove("b.md");
  await run(t, byHttps, "sync");
  const bySsh = await clone(AZURE_SSH);
  t.is(await run(t, bySsh, "sync"), "");
  t.deepEqual(readdirSync(bySsh.dir), ["MEMORY.md"]);
  t.is(bySsh.read("MEMORY.md"), "- [A](a.md)\n");
});

test.serial("a checkout that synced under an older spelling moves over with its unsent edits", async (t) => {
  const { server, clone } = await setup(t);
  const old = await clone(AZURE_SSH, { "a.md": "One.\nTwo.\n" });
  const [key, remote] = ["my%20proj/repo", "corp/my%20proj/repo"];
  await old.machine.run(["sync", "--dir", old.dir, "--project", key]);
  const machine = { env: { RECALL_HOME: join(old.machine.home, ".recall") }, platform: "linux" };
  await saveRecord(old.dir, { root: old.root, key, remote }, machine);
  old.save("a.md", "One.\n");

  t.is(await run(t, old, "sync --all --yes", "sync"), "");
  t.deepEqual(await server.notes("my proj/repo"), { "a.md": "One.\n" });
  t.like(JSON.parse((await old.recall("link", "--json")).stdout), { project_key: "my proj/repo" });
});

test.serial("a short key that may be another host's is named, and not taken", async (t) => {
  const { server, clone } = await setup(t);
  await server.root.sync.push({
    projectKey: "corp/repo",
    remote: "corp/repo",
    filePath: "a.md",
    content: "A.\n",
  });
  t.regex(
    await run(t, await clone("git@ssh.dev.azure.com:v3/corp/repo/repo"), "sync"),
    /recall link corp\/repo/,
  );
  t.deepEqual(await server.notes("repo/repo"), {});
  await run(t, await clone("https://dev.azure.com/corp/_git/repo"), "sync");
  t.deepEqual(await server.notes("repo/repo"), { "a.md": "A.\n" });
});

test.serial("Bitbucket Server's clones meet", async (t) => {
  const { clone } = await setup(t);
  await run(t, await clone("https://git.corp.test/scm/PROJ/app.git", { "a.md": "A.\n" }), "sync");
  const bySsh = await clone("ssh://git@git.corp.test:7999/proj/app.git");
  t.is(await run(t, bySsh, "sync"), "");
  t.is(bySsh.read("a.md"), "A.\n");
});

test.serial("a moved checkout with no origin is told where its notes are", async (t) => {
  const { clone } = await setup(t);
  const app = await clone("", { "a.md": "A.\n" });
  await run(t, app, "sync");
  mkdirSync(join(app.machine.home, "src"));
  renameSync(app.root, join(app.machine.home, "src/renamed"));
  t.notRegex(await run(t, cloneOn(app.machine, "unrelated", ""), "sync"), /moved/);

  const moved = cloneOn(app.machine, "src/renamed", "");
  const { systemMessage } = await moved.fire("SessionStart");
  t.true(systemMessage.includes(app.dir));
  await run(t, moved, `${/recall (link local:[\w-]+)/.exec(systemMessage)[1]} --yes`, "sync");
  t.is(moved.read("a.md"), "A.\n");
});

test.serial("so is one that was given an origin after the move", async (t) => {
  const { clone } = await setup(t);
  const app = await clone("", { "a.md": "A.\n" });
  await run(t, app, "sync");
  renameSync(app.root, join(app.machine.home, "renamed"));
  const moved = cloneOn(app.machine, "renamed");
  const [, link, sync] = /with: recall (.*) && recall (.*)/.exec(
    (await moved.fire("SessionStart")).systemMessage,
  );
  await run(t, moved, `${link} --yes`, sync, "sync");
  t.is(moved.read("a.md"), "A.\n");
  t.notRegex((await moved.recall("doctor")).stdout, /moved/);
});

test.serial("after a rename, the other machines learn where the notes were carried", async (t) => {
  const { server, clone } = await setup(t);
  const [a, b] = [
    await clone("git@git.example:acme/kiln", { "a.md": "A.\n" }),
    await clone("git@git.example:acme/kiln"),
  ];
  for (const one of [a, b]) await run(t, one, "sync");
  checkoutAt(a.root, "git@git.example:acme/oven");
  await run(t, a, "link --carry --yes", "sync");

  t.regex((await b.fire("SessionStart")).systemMessage, /recall link acme\/oven/);
  b.save("b.md", "B.\n");
  await run(t, b, "link acme/oven --yes", "sync");
  checkoutAt(b.root, "git@git.example:acme/oven");
  t.is(await run(t, b, "sync"), "");
  t.deepEqual(await server.notes("acme/oven"), { "a.md": "A.\n", "b.md": "B.\n" });

  const stays = await clone("git@git.example:acme/kiln");
  t.regex(await run(t, stays, "sync"), /acme\/oven/);
  t.is(await run(t, stays, "link --keep", "sync"), "");
});

const [KILN, OVEN] = ["git@git.example:acme/kiln", "git@git.example:acme/oven"];
const WEEK = "one\ndeploy on Tuesdays\nthree\nfour\nobsolete\n";
const REWORDED = "one\ndeploy on Fridays\nthree\nfour\n";

/** Two machines that both hold `notes` under the old key. */
async function beforeCarry(t, notes) {
  const { server, clone } = await setup(t);
  const [a, b] = [await clone(KILN, notes), await clone(KILN)];
  for (const one of [a, b]) await run(t, one, "sync");
  const carry = (one) => checkoutAt(one.root, OVEN) && run(t, one, "link --carry --yes", "sync");
  return { server, clone, a, b, carry };
}

const notesIn = (clone) => Object.fromEntries(readdirSync(clone.dir).map((name) => [name, clone.read(name)]));

test.serial("a carry takes what this machine had not pulled, and sends the old key nothing", async (t) => {
  const { server, a, b, carry } = await beforeCarry(t, {
    "a.md": WEEK,
    "x.md": "X.\n",
    "y.md": "Y.\n",
    "z.md": "Z.\n",
  });
  b.save("b.md", "B.\n");
  b.remove("x.md");
  b.save("a.md", REWORDED);
  await run(t, b, "sync");
  renameSync(join(b.dir, "a.md"), join(b.dir, "week.md"));
  await run(t, b, "sync");
  const old = await server.notes();
  a.save("a.md", `zero\n${WEEK}`);
  a.save("oven.md", "About the new repository.\n");
  a.remove("y.md");
  await carry(a);

  const expected = {
    "b.md": "B.\n",
    "oven.md": "About the new repository.\n",
    "week.md": `zero\n${REWORDED}`,
    "z.md": "Z.\n",
  };
  t.deepEqual(await server.notes("acme/oven"), expected);
  t.deepEqual(notesIn(a), expected);
  t.deepEqual(await server.notes(), old);
});

for (const how of ["link KEY", "link --carry"]) {
  test.serial(`following a carry with ${how} revives nothing, and keeps unsent edits`, async (t) => {
    const { server, a, b, carry } = await beforeCarry(t, {
      "a.md": WEEK,
      "gone.md": "G.\n",
      "b.md": "B.\n",
      "c.md": "C.\n",
    });
    a.save("a.md", `zero\n${WEEK}`);
    await run(t, a, "sync");
    await carry(a);
    a.save("a.md", `zero\n${REWORDED}`);
    a.remove("gone.md");
    await run(t, a, "sync");

    b.remove("b.md");
    b.save("a.md", WEEK.replace("three", "THREE"));
    await b.fire("Stop");
    b.save("a.md", WEEK.replace("three", "THREE").replace("one\n", ""));
    t.is(how === "link KEY" ? await run(t, b, "link acme/oven --yes", "sync") : await carry(b), "");
    const expected = { "a.md": "zero\ndeploy on Fridays\nTHREE\nfour\n", "c.md": "C.\n" };
    t.deepEqual(await server.notes("acme/oven"), expected);
    t.deepEqual(notesIn(b), expected);
  });
}

test.serial("later changes under the old key are picked up, until the two are kept apart", async (t) => {
  const { server, clone, a, b, carry } = await beforeCarry(t, {
    "a.md": "On.\n",
    "x.md": "X.\n",
    "y.md": "Y.\n",
  });
  await carry(a);
  const fresh = await clone(OVEN);
  await run(t, fresh, "sync");
  for (const [text, picker] of [
    ["Off.\n", fresh],
    ["On.\n", a],
  ]) {
    b.save("a.md", text);
    await run(t, b, "sync");
    t.is((await picker.fire("SessionStart")).systemMessage, undefined);
    t.is(picker.read("a.md"), text);
  }
  renameSync(join(b.dir, "x.md"), join(b.dir, "z.md"));
  b.remove("y.md");
  await run(t, b, "sync");
  await run(t, a, "sync");
  t.deepEqual(notesIn(a), { "a.md": "On.\n", "z.md": "X.\n" });

  // Another machine, which is further behind, does not make the same changes again.
  a.save("y.md", "Y.\n");
  await run(t, a, "sync");
  await run(t, fresh, "sync");
  t.deepEqual(notesIn(fresh), { "a.md": "On.\n", "y.md": "Y.\n", "z.md": "X.\n" });

  const requests = async () =>
    Object.entries(await scrape(server))
      .filter(([name]) => /^recall_requests_total(?!.*metrics)/.test(name))
      .reduce((sum, [, count]) => sum + count, 0);
  const before = await requests();
  await fresh.fire("SessionStart");
  t.is(await requests(), before + 1);

  await run(t, a, "link --keep");
  b.save("private.md", "P.\n");
  await run(t, b, "sync");
  await run(t, fresh, "sync");
  t.false(fresh.has("private.md"));
});

test.serial("a carry takes nothing from a key that was another repository's", async (t) => {
  const { server, clone } = await setup(t);
  const employer = await clone(KILN, { "employer.md": "E.\n" });
  await run(t, employer, "sync");
  const other = await clone("git@git.other.test:acme/kiln", { "own.md": "O.\n" });
  await other.recall("sync");
  checkoutAt(other.root, OVEN);
  await run(t, other, "link --carry --yes", "sync");
  t.deepEqual(await server.notes("acme/oven"), { "own.md": "O.\n" });
  t.is(await run(t, employer, "sync"), "");
});

test.serial("gathering an older spelling again brings only what is new there", async (t) => {
  const { server, clone } = await setup(t);
  const old = { projectKey: "my%20proj/repo", remote: "corp/my%20proj/repo", filePath: "a.md" };
  await server.root.sync.push({ ...old, content: WEEK });
  const upgraded = await clone(AZURE_HTTPS);
  await run(t, upgraded, "sync");
  upgraded.save("a.md", REWORDED);
  await run(t, upgraded, "sync");
  await server.root.sync.push({ ...old, content: `zero\n${WEEK}`, replace: true });
  await run(t, await clone(AZURE_HTTPS), "sync");
  await run(t, upgraded, "sync");
  t.is(upgraded.read("a.md"), `zero\n${REWORDED}`);
});

test.serial("a clone by a new name is told once of the notes that share its first commit", async (t) => {
  const { server, clone } = await setup(t);
  const [a, b, unrelated] = [
    await clone(KILN, { "a.md": "A.\n" }),
    await clone(OVEN),
    await clone("git@git.example:acme/shop"),
  ];
  for (const one of [a, b, unrelated]) git(one.machine.home, one.root, "init");
  for (const one of [a, unrelated])
    git(one.machine.home, one.root, "commit", "--allow-empty", "-m", one.root);
  git(b.machine.home, b.root, "pull", a.root, "HEAD");
  git(b.machine.home, b.root, "commit", "--allow-empty", "-m", "Second");
  await run(t, a, "sync");

  t.regex(
    (await b.fire("SessionStart")).systemMessage,
    /same first commit has 1 note.*recall link acme\/kiln/,
  );
  t.is((await b.fire("SessionStart")).systemMessage, undefined);
  t.false(b.has("a.md"));
  t.deepEqual(await server.notes("acme/oven"), {});
  t.is(await run(t, unrelated, "sync"), "");
});

test.serial("a new clone of a renamed repository is told of the key that was kept", async (t) => {
  const { clone } = await setup(t);
  const a = await clone("git@git.example:acme/kiln", { "a.md": "A.\n" });
  await run(t, a, "sync");
  checkoutAt(a.root, "git@git.example:acme/oven");
  await run(t, a, "link --keep --yes");
  t.regex(
    await run(t, await clone("https://git.example/acme/oven"), "sync"),
    /1 note under acme\/kiln.*recall link acme\/kiln/,
  );
});

test.serial(
  "a fork is told once that its upstream has notes, and the server is not asked again",
  async (t) => {
    const { server, clone } = await setup(t);
    await server.put("a.md", "A.\n");
    const fork = await clone("git@git.example:me/kiln");
    await fork.fire("SessionStart");
    write(
      join(fork.root, ".git/config"),
      '[remote "origin"]\nurl = git@git.example:me/kiln\n[remote "upstream"]\nurl = https://git.example/acme/kiln',
    );
    t.regex((await fork.fire("SessionStart")).systemMessage, /'upstream' has 1 note.*recall link acme\/kiln/);
    const lists = () => server.logs.filter((line) => JSON.stringify(line).includes("ListProjects")).length;
    const before = lists();
    t.is((await fork.fire("SessionStart")).systemMessage, undefined);
    t.true(before > 0);
    t.is(lists(), before);
    t.false(fork.has("a.md"));
  },
);

test.serial("a machine without a global name is told that the server has such notes", async (t) => {
  const server = await startSyncServer(t);
  await server.root.sync.push({ projectKey: "global:me", filePath: "tabs.md", content: "Tabs.\n" });
  const machine = createMachine(t);
  await machine.run(["connect", server.url, "--name", "second"], { env: server.env });
  const kiln = cloneOn(machine);
  const remedy = /recall connect --global me/;
  t.regex(await run(t, kiln, "init"), remedy);
  t.regex((await kiln.fire("SessionStart")).systemMessage, remedy);
  t.regex((await kiln.recall("doctor")).stdout, remedy);
});

test.serial("a command in a memory directory acts on its project, and makes no other", async (t) => {
  const { server, clone } = await setup(t);
  const app = await clone("git@git.example:acme/kiln", { "sub/a.md": "A.\n" });
  const syncIn = (cwd) => app.machine.run(["sync"], { cwd });
  t.regex((await syncIn(app.dir)).stderr, /its checkout was not found/);
  await run(t, app, "sync");
  app.save("b.md", "B.\n");
  t.like(await syncIn(join(app.dir, "sub")), { code: 0, stderr: "" });
  app.save("c.md", "C.\n");
  t.like(await syncIn(join(app.dir, "..")), { code: 0, stderr: "" });
  t.deepEqual(Object.keys(await server.notes()), ["sub/a.md", "b.md", "c.md"]);

  const plain = join(app.machine.home, "plain");
  write(join(plain, "p.md"), "P.\n");
  await app.recall("sync", "--dir", plain, "--project", "me/plain");
  t.regex((await syncIn(plain)).stderr, /again with --dir \S+ --project me\/plain/);
  rmSync(app.root, { recursive: true });
  t.is((await syncIn(app.dir)).code, 1);
});
