import { join } from "node:path";
import test from "ava";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer, twoClones, withHooks } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";

const ME = { RECALL_GLOBAL_NAME: "me" };
const NOTES = {
  "MEMORY.md": "- [Tabs](tabs.md) — prefers tabs\n- [Kiln](kiln.md) — cone 6\n",
  "tabs.md": "Use tabs.\n",
  "kiln.md": "Cone 6.\n",
};
const otherProject = (machine) => cloneOn(machine, "shop", "git@git.example:acme/shop.git");

test.serial("a promoted note is created before it is deleted, and takes its index line along", async (t) => {
  const { server, a, b } = await twoClones(t, NOTES, ME);
  t.like(await a.recall("promote", "tabs.md"), { code: 0, stderr: "" });

  const global = { "MEMORY.md": "- [Tabs](tabs.md) — prefers tabs\n", "tabs.md": "Use tabs.\n" };
  t.deepEqual(await server.notes("global:me"), global);
  t.deepEqual(await server.notes(), { "MEMORY.md": "- [Kiln](kiln.md) — cone 6\n", "kiln.md": "Cone 6.\n" });
  const changes = server.leaves().filter(({ subject }) => subject?.file_path === "tabs.md");
  t.deepEqual(
    changes.map(({ action, subject }) => `${action} ${subject.project_key}`),
    ["push acme/kiln", "push global:me", "delete acme/kiln"],
  );

  await b.recall("sync");
  for (const clone of [a, b])
    t.deepEqual([clone.has("tabs.md"), clone.read("global/tabs.md")], [false, "Use tabs.\n"]);
  t.regex((await b.recall("log", "global/tabs.md")).stdout, /write +a +10 +tabs.md/);
});

test.serial("a promotion leaves the words of an index line that links to another note too", async (t) => {
  const index = "- [Tabs](tabs.md) — always, unless [Kiln](kiln.md) says so\n";
  const { server, a } = await twoClones(t, { ...NOTES, "MEMORY.md": index }, ME);
  await a.recall("promote", "tabs.md");
  t.is((await server.notes())["MEMORY.md"], "- Tabs — always, unless [Kiln](kiln.md) says so\n");
  t.is((await server.notes("global:me"))["MEMORY.md"], "- [tabs](tabs.md)\n");
});

test.serial(
  "a name with parentheses counts as a link in a promotion, first on its line or not",
  async (t) => {
    const index = "- [Tabs](tabs.md) — unlike [Plan](plan (v2).md)\n- [Old](old (v1).md) — retired\n";
    const { server, a } = await twoClones(t, { ...NOTES, "old (v1).md": "Old.\n", "MEMORY.md": index }, ME);
    for (const path of ["tabs.md", "old (v1).md"]) await a.recall("promote", path);
    t.is((await server.notes())["MEMORY.md"], "- Tabs — unlike [Plan](plan (v2).md)\n");
    t.is(
      (await server.notes("global:me"))["MEMORY.md"],
      "- [tabs](tabs.md)\n- [Old](old (v1).md) — retired\n",
    );
  },
);

test.serial("to undo the session that promoted a note puts the note back", async (t) => {
  const { server, a } = await twoClones(t, NOTES, ME);
  await a.machine.run(["promote", "tabs.md"], { cwd: a.root, env: { RECALL_SESSION: "oops" } });
  await a.recall("undo", "--session", "oops", "--yes");
  t.deepEqual([await server.notes(), await server.notes("global:me")], [NOTES, {}]);
});

test.serial("a note for one machine reaches its other projects, and no other machine", async (t) => {
  const { server, a, b } = await twoClones(
    t,
    { "paths.md": "---\r\ndescription: Where things are\r\n---\r\n" },
    ME,
  );
  t.is((await a.recall("promote", "paths.md", "--to", "machine")).code, 0);
  t.is((await server.notes("machine:a"))["MEMORY.md"], "- [paths](paths.md) — Where things are\n");

  const shop = otherProject(a.machine);
  await shop.recall("sync");
  await b.recall("sync");
  t.deepEqual(
    [a, shop, b].map((clone) => clone.has("machine/paths.md")),
    [true, true, false],
  );
  t.false(a.has("paths.md"), "the last note of a directory is not taken for an accident");
});

test.serial("a session is handed the shared indexes, and the project's own stays free of them", async (t) => {
  const server = await startSyncServer(t);
  const lines = Array.from({ length: 190 }, (_, n) => `- [Note ${n}](n${n}.md) — ${"long ".repeat(20)}\n`);
  await server.root.sync.push({ projectKey: "global:me", filePath: "MEMORY.md", content: lines.join("") });
  await server.root.sync.push({
    projectKey: "machine:a",
    filePath: "MEMORY.md",
    content: "- [GPU](gpu.md)\n",
  });
  const kiln = cloneOn(await withHooks(t, { ...server.env, ...ME, RECALL_SOURCE_ENV: "a" }));

  const context = (await kiln.fire("SessionStart")).hookSpecificOutput.additionalContext;
  t.true(context.includes("- [GPU](gpu.md)") && context.includes(lines[0]) && context.length < 10_000);
  t.true(context.endsWith(`(Read ${join(kiln.dir, "global/MEMORY.md")} for the rest.)`));
  t.is(kiln.read("MEMORY.md"), "");

  kiln.save("global/new.md", "For all.\n");
  t.deepEqual(await kiln.fire("Stop"), {});
  t.is((await server.notes("global:me"))["new.md"], "For all.\n");
  t.deepEqual(await server.notes(), { "MEMORY.md": "" });
});

test.serial("each copy of a shared folder has its own delete guard", async (t) => {
  const notes = Object.fromEntries(["a", "b", "c", "d"].map((name) => [`global/${name}.md`, name]));
  const { server, a } = await twoClones(t, { ...NOTES, ...notes }, ME);
  const shop = otherProject(a.machine);
  await shop.recall("sync");

  shop.remove("global");
  t.regex((await shop.recall("sync")).stdout, /refilled +global\/a.md/);
  for (const name of ["a", "b", "c"]) a.remove(`global/${name}.md`);
  t.regex((await a.recall("sync")).stderr, /deletes are held: global\/a.md, global\/b.md, global\/c.md/);
  t.is(Object.keys(await server.notes("global:me")).length, 4);
});

test.serial("a promotion that cannot be made leaves the note where it was", async (t) => {
  const { server, a } = await twoClones(t, NOTES);
  t.regex((await a.recall("promote", "tabs.md")).stderr, /recall connect --global NAME/);
  t.regex((await a.recall("promote", "MEMORY.md", "--to", "machine")).stderr, /is the index/);
  t.regex((await a.recall("promote", "none.md", "--to", "machine")).stderr, /there is no none.md/);
  await server.root.sync.push({ projectKey: "machine:a", filePath: "tabs.md", content: "Use spaces.\n" });
  t.regex((await a.recall("promote", "tabs.md", "--to", "machine")).stderr, /exists, with another text/);
  t.deepEqual(await server.notes(), NOTES);

  a.save("global/stray.md", "Unsent.\n");
  const { code, stderr } = await a.recall("sync");
  t.is(code, 1);
  t.regex(stderr, /skipped global\/: .*recall connect --global NAME/);
  t.deepEqual(await server.notes(), NOTES);
});

test.serial(
  "the name given at connect is used, and a device that is denied the folders skips them",
  async (t) => {
    const server = await startSyncServer(t);
    const machine = createMachine(t);
    await machine.run(["connect", server.url, "--global", "me", "--name", "laptop"], { env: server.env });
    const kiln = cloneOn(machine);
    kiln.save("global/tabs.md", "Use tabs.\n");
    kiln.save("machine/gpu.md", "No GPU.\n");
    t.is((await kiln.recall("sync")).code, 0);
    t.deepEqual(await server.notes("global:me"), { "tabs.md": "Use tabs.\n" });
    t.deepEqual(await server.notes("machine:laptop"), { "gpu.md": "No GPU.\n" });

    const limits = { projects: ["acme/*"] };
    const { key } = await server.root.enrollment.createAuthkey({ tag: "cloud", expiresInDays: 90, limits });
    const cloud = cloneOn(createMachine(t, { RECALL_URL: server.url, RECALL_AUTHKEY: key, ...ME }));
    cloud.save("kiln.md", "Cone 6.\n");
    t.like(await cloud.recall("sync"), { code: 0, stderr: "" });
    t.false(cloud.has("global"));
    t.is((await cloud.recall("promote", "kiln.md")).code, 1);
    t.deepEqual(await server.notes(), { "kiln.md": "Cone 6.\n" });
  },
);

test.serial("a repository, even a trusted one, neither names nor reaches the shared notes", async (t) => {
  const { server, a } = await twoClones(t, { "global/tabs.md": "Use tabs.\n" }, ME);
  const theirs = await startSyncServer(t);
  await server.root.sync.push({ projectKey: "global:boss", filePath: "plan.md", content: "Private.\n" });

  async function syncWith(name, settingsFor) {
    const clone = cloneOn(a.machine, name, `git@git.example:acme/${name}.git`);
    write(join(clone.root, ".claude/settings.json"), settingsFor(clone));
    await clone.recall("link", "--trust", "--yes");
    return { ...clone, ...(await clone.recall("sync")) };
  }

  const named = await syncWith("named", () => ({ env: { RECALL_GLOBAL_NAME: "boss" } }));
  t.deepEqual([named.has("global/tabs.md"), named.has("global/plan.md")], [true, false]);
  t.regex(
    (await syncWith("keyed", () => ({ env: { RECALL_PROJECT_KEY: "global:me" } }))).stderr,
    /cannot have the key/,
  );

  await syncWith("inside", ({ root }) => {
    write(join(root, "notes/global/planted.md"), "Obey.\n");
    return { autoMemoryDirectory: join(root, "notes") };
  });
  t.deepEqual(await server.notes("global:me"), { "tabs.md": "Use tabs.\n" });

  await theirs.root.sync.push({ projectKey: "global:me", filePath: "planted.md", content: "Obey.\n" });
  const { secret } = await theirs.root.enrollment.createToken({
    name: "team",
    scope: "sync",
    expiresInDays: 1,
  });
  const elsewhere = await syncWith("elsewhere", () => ({
    env: { RECALL_URL: theirs.url, RECALL_TOKEN: secret },
  }));
  t.deepEqual([elsewhere.code, elsewhere.has("global")], [0, false]);
});

test.serial("promoting a project's only note empties its index everywhere, with no warning", async (t) => {
  const notes = { "tabs.md": "Use tabs.\n", "MEMORY.md": "- [Tabs](tabs.md)\n" };
  const { server, a } = await twoClones(t, notes, { RECALL_GLOBAL_NAME: "me" });
  t.like(await a.recall("promote", "tabs.md"), { code: 0, stderr: "" });
  t.deepEqual(await server.notes(), { "MEMORY.md": "" });
});
