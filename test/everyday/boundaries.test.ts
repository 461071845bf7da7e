import { cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { checkoutAt, write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer, twoClones } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { hostOf } from "../support/host.js";
import { testWith } from "../support/programs.js";

const KILN = { "kiln.md": "Cone 6.\n" };
const ME = { RECALL_GLOBAL_NAME: "me" };

/** Every file of a home but V8's cache, with its bytes. */
function filesOf({ home }) {
  const files = readdirSync(home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return new Map(
    paths.filter((path) => !path.includes("/cache/")).map((path) => [path, readFileSync(path, "utf8")]),
  );
}

/** Runs the command that follows it with a terminal, whose input and output are the test's. */
const onTerminal = (script) => ["/bin/sh", "-c", `exec ${script} -qec "$*" /dev/null`, "sh"];

const changesIn = (server) => server.leaves().filter(({ action }) => action !== "pull").length;

/** A synced checkout of acme/kiln, and acme/other, in which `o.md` has changed and `new.md` has come since `at`. */
async function besideOther(t) {
  const { server, a } = await twoClones(t, KILN);
  const push = (filePath, content, baseSha256) =>
    server.root.sync.push({ projectKey: "acme/other", filePath, content, baseSha256 });
  const { sha256, updatedAt: at } = await push("o.md", "One.\n");
  await a.recall("sync");
  await push("o.md", "Two.\n", sha256);
  await push("new.md", "New.\n");
  a.save("unsent.md", "Not yet sent.\n");
  return { server, a, at };
}

test.serial("a restore in another project acts on the server alone", async (t) => {
  const { server, a, at } = await besideOther(t);
  const before = filesOf(a.machine);
  t.like(await a.recall("restore", "o.md", "--project", "acme/other"), { code: 0, stderr: "" });
  t.deepEqual(await server.notes("acme/other"), { "o.md": "One.\n", "new.md": "New.\n" });
  t.is((await a.recall("restore", "o.md", "--project", "acme/other", "--dir", a.dir)).code, 0);
  t.is((await a.recall("restore", "--at", at, "--project", "acme/other", "--yes")).code, 0);
  t.deepEqual(await server.notes("acme/other"), { "o.md": "One.\n" });

  t.deepEqual(await server.notes(), KILN);
  t.deepEqual(filesOf(a.machine), before);
  a.save("o.md", "This project's own.\n");
  t.notRegex((await a.recall("diff", "o.md", "--project", "acme/other")).stdout, /own/);
});

testWith(
  "script",
  "nothing is written before a restore's question is answered",
  async (t, script) => {
    const { server, a, at } = await besideOther(t);
    const kilnAt = (await server.root.sync.getFile({ projectKey: "acme/kiln", filePath: "kiln.md" })).file
      .updatedAt;
    const before = [filesOf(a.machine), changesIn(server)];
    const answering = (input, args) =>
      a.machine.run(["restore", ...args.split(" ")], { cwd: a.root, input, under: onTerminal(script) });

    const other = await answering("n\n", `--at ${at} --project acme/other`);
    t.regex(other.stdout, /of acme\/other and delete 1 newer note \(new.md\).*nothing was changed/s);
    const own = await answering("n\n", `--at ${kilnAt}`);
    t.regex(own.stdout, /delete 1 newer note \(unsent.md\).*nothing was changed/s);
    const unasked = await a.recall("restore", "--at", kilnAt);
    t.is(unasked.code, 1);
    t.regex(unasked.stderr, /unsent.md.*add --yes/);
    t.deepEqual([filesOf(a.machine), changesIn(server)], before);

    t.is((await answering("y\n", `--at ${kilnAt}`)).code, 0);
    t.false(a.has("unsent.md"));
    await a.recall("restore", "unsent.md");
    t.is(a.read("unsent.md"), "Not yet sent.\n");
  },
  { serial: true },
);

test.serial("a restore to before the project's history is refused, with a time that works", async (t) => {
  const { server, a } = await twoClones(t, KILN);
  const { code, stderr } = await a.recall("restore", "--at", "2d", "--yes");
  t.is(code, 1);
  t.is((await a.recall("restore", "--at", /\d{4}-\S+Z/.exec(stderr)[0])).code, 0);
  t.deepEqual(await server.notes(), KILN);
});

test.serial("no command pairs a directory with a second key", async (t) => {
  const { server, a } = await besideOther(t);
  const [plain, other] = [join(a.machine.home, "plain"), ["--project", "acme/other"]];
  write(join(plain, "sub/plain.md"), "Plain.\n");
  await a.recall("sync", "--dir", plain, "--project", "acme/plain");
  const before = [filesOf(a.machine), changesIn(server)];

  for (const args of [
    ["sync", ...other],
    ["watch", ...other],
    ["allow", "kiln.md", ...other],
    ["resolve", "kiln.md", ...other],
    ["promote", "kiln.md", "--to", "machine", ...other],
    ["sync", "--dir", a.dir, ...other],
    ["sync", "--dir", plain],
    ["sync", "--dir", plain, ...other],
    ["sync", "--dir", plain, "--dry-run", ...other],
    ["status", "--dir", plain, ...other],
  ]) {
    const { code, stderr } = await a.recall(...args);
    t.is(code, 1, args.join(" "));
    t.regex(stderr, /(sync with|project is) acme\/(kiln|plain).*recall link /, args.join(" "));
  }
  for (const dir of [join(plain, "sub"), join(a.dir, "..")])
    t.regex((await a.recall("sync", "--dir", dir, ...other)).stderr, /lies inside the other/);
  t.is((await a.recall("sync", "--dir", plain, "--project", "")).code, 2);
  t.deepEqual([filesOf(a.machine), changesIn(server)], before);
});

test.serial("a directory changes its key when the owner says so, or when it holds no note", async (t) => {
  const { server, a } = await twoClones(t, KILN);
  const dir = join(a.machine.home, "plain");
  const syncAs = async (key) => (await a.recall("sync", "--dir", dir, "--project", key)).code;
  write(join(dir, "plain.md"), "Plain.\n");
  await syncAs("acme/typo");

  t.regex((await a.recall("link", "acme/plain", "--dir", dir)).stderr, /with no other.*--yes/);
  await a.recall("link", "acme/plain", "--dir", dir, "--yes");
  t.deepEqual([await syncAs("acme/plain"), await syncAs("acme/typo")], [0, 1]);
  t.deepEqual(await server.notes("acme/plain"), { "plain.md": "Plain.\n" });

  rmSync(dir, { recursive: true });
  t.deepEqual([await syncAs("acme/kiln"), await syncAs("acme/plain")], [0, 1]);
  await a.machine.recall("link", "acme/shop", "--dir", a.dir, "--yes");
  t.is((await a.recall("sync")).code, 0);
  t.deepEqual(await server.notes("acme/shop"), KILN);
});

test.serial(
  "a memory directory that was synced by hand is not also synced with its checkout's key",
  async (t) => {
    const server = await startSyncServer(t);
    const machine = createMachine(t, server.env);
    const kiln = cloneOn(machine);
    kiln.save("other.md", "Other.\n");
    const byHand = ["sync", "--dir", kiln.dir, "--project", "acme/other"];
    t.regex((await kiln.recall(...byHand)).stderr, /sync with acme\/kiln/);
    // Outside the checkout, nothing on this machine says whose the directory is.
    await machine.recall(...byHand);
    await kiln.recall("init", "--yes");
    t.regex((await kiln.fire("SessionStart")).systemMessage, /sync with acme\/other.*recall link acme\/kiln/);
    t.deepEqual(await server.notes(), {});
  },
);

test.serial("after a carry, status suggests nothing that syncs the old key", async (t) => {
  const { server, a } = await twoClones(t, KILN);
  checkoutAt(a.root, "git@git.example:acme/shop");
  await a.recall("link", "--carry", "--yes");
  await a.recall("sync");
  a.save("shop.md", "Shop.\n");

  const listed = await a.machine.recall("status", "--all");
  t.regex(listed, /^acme\/shop .*waiting +in \S+kiln: shop.md .* recall sync$/ms);
  t.notRegex(listed, /acme\/kiln/);
  t.is((await a.machine.run(["sync", "--dir", a.dir, "--project", "acme/kiln"])).code, 1);
  t.deepEqual(await server.notes(), KILN);
});

test.serial("one person's global notes do not go to another name", async (t) => {
  const { server, a } = await twoClones(t, { ...KILN, "global/tabs.md": "Use tabs.\n" }, ME);
  a.save("glaze.md", "Dip twice.\n");
  const { code, stderr } = await a.machine.run(["sync"], {
    cwd: a.root,
    env: { RECALL_GLOBAL_NAME: "boss" },
  });
  t.is(code, 1);
  t.regex(stderr, /skipped global\/: .*sync with global:me/);
  t.deepEqual([await server.notes("global:boss"), "glaze.md" in (await server.notes())], [{}, true]);
});

test.serial("in a plain directory, global/ is a folder like any other", async (t) => {
  const { server, a } = await twoClones(
    t,
    { "global/tabs.md": "Use tabs.\n", "machine/gpu.md": "No GPU.\n" },
    ME,
  );
  write(join(a.root, "docs/global/handbook.md"), "Handbook.\n");
  const docs = ["--dir", "docs", "--project", "team/docs"];
  t.like(await a.recall("sync", ...docs), { code: 0, stderr: "" });
  t.deepEqual(readdirSync(join(a.root, "docs"), { recursive: true }), ["global", "global/handbook.md"]);
  t.deepEqual(await server.notes("global:me"), { "tabs.md": "Use tabs.\n" });
  t.deepEqual(await server.notes("team/docs"), { "global/handbook.md": "Handbook.\n" });
  t.regex((await a.recall("promote", "global/handbook.md", ...docs)).stderr, /add --shared/);
  t.like(await a.recall("sync", "--dir", a.dir, "--project", "acme/kiln"), { code: 0, stderr: "" });
});

test.serial(
  "a directory that has synced the shared folders keeps them, and out of its project",
  async (t) => {
    const { server, a } = await twoClones(t, { "global/tabs.md": "Use tabs.\n" }, ME);
    const sync = (...more) => a.recall("sync", "--dir", "docs", "--project", "team/docs", ...more);
    const inDocs = (path) => join(a.root, "docs", path);
    t.like(await sync("--shared"), { code: 0, stderr: "" });

    const told = await sync();
    t.is(told.code, 0);
    t.regex(
      told.stderr,
      /global\/ holds your shared notes.*recall sync --dir docs --project team\/docs --shared/,
    );
    write(inDocs("global/new.md"), "Private.\n");
    t.is((await sync()).code, 1);
    t.true(existsSync(inDocs("global/tabs.md")));
    t.deepEqual(
      [await server.notes("team/docs"), await server.notes("global:me")],
      [{}, { "tabs.md": "Use tabs.\n" }],
    );

    rmSync(inDocs("global"), { recursive: true });
    t.like(await sync(), { code: 0, stderr: "" });
    write(inDocs("global/handbook.md"), "Handbook.\n");
    t.like(await sync(), { code: 0, stderr: "" });
    t.deepEqual(await server.notes("team/docs"), { "global/handbook.md": "Handbook.\n" });
    t.deepEqual(await server.notes("global:me"), { "tabs.md": "Use tabs.\n" });
  },
);

test.serial("a copy of a memory directory does not give its shared notes to the project", async (t) => {
  const { server, a } = await twoClones(t, { ...KILN, "global/tabs.md": "Use tabs.\n" }, ME);
  a.save("global/unsent.md", "Private.\n");
  cpSync(a.dir, join(a.root, "copy"), { recursive: true });
  for (const env of [{}, { RECALL_GLOBAL_NAME: "" }]) {
    const args = ["sync", "--dir", "copy", "--project", "team/docs"];
    const { code, stderr } = await a.machine.run(args, { cwd: a.root, env });
    t.is(code, 1);
    t.regex(stderr, /skipped global\/: tabs.md in it is one of your shared notes.*--shared/);
  }
  t.deepEqual(await server.notes("team/docs"), KILN);
});

test.serial("a command that only looks claims no key and saves nothing", async (t) => {
  const server = await startSyncServer(t);
  const machine = createMachine(t, server.env);
  const [visitor, owner] = ["search", "payments"].map((team) =>
    cloneOn(machine, team, `git@git.example:corp/${team}/backend/api`),
  );
  visitor.save("note.md", "Text.\n");
  const before = [filesOf(machine), changesIn(server)];
  for (const command of [
    "sync --dry-run",
    "sync --all --dry-run",
    "doctor",
    "status",
    "status --all",
    "log",
    "diff note.md",
    "link",
    "restore --at 1h --dry-run",
  ])
    await visitor.recall(...command.split(" "));
  t.deepEqual([filesOf(machine), changesIn(server)], before);

  t.is((await owner.recall("sync")).code, 0);
  for (const args of [
    ["sync", "--dry-run"],
    ["sync", "--project", "backend/api"],
  ])
    t.regex((await visitor.recall(...args)).stderr, /another repository/);
});

/** A directory with one note, which has synced with acme/plain. */
async function plainDirectory(t) {
  const server = await startSyncServer(t);
  const machine = createMachine(t, server.env);
  write(join(machine.home, "plain/plain.md"), "Plain.\n");
  const syncAs = (key) => machine.run(["sync", "--dir", "plain", "--project", key]);
  await syncAs("acme/plain");
  const states = join(machine.home, ".recall/state");
  const [statePath] = readdirSync(states).flatMap((name) =>
    name.endsWith(".json") ? join(states, name) : [],
  );
  return { server, machine, syncAs, statePath };
}

test.serial("after a rename, a directory goes over to the new key and to no other", async (t) => {
  const { server, syncAs } = await plainDirectory(t);
  await hostOf(t, server).succeeds("admin", "rename", "acme/plain", "acme/new", "--yes");
  t.deepEqual([(await syncAs("acme/typo")).code, (await syncAs("acme/new")).code], [1, 0]);
  t.deepEqual(await server.notes("acme/typo"), {});
});

test.serial("a damaged state does not free its directory for another key", async (t) => {
  const { server, syncAs, statePath } = await plainDirectory(t);
  writeFileSync(statePath, "{");
  t.true((await syncAs("acme/other")).stderr.includes(statePath));
  t.deepEqual(await server.notes("acme/other"), {});
});

test.serial("a directory that the first release had mixed goes on with its last key alone", async (t) => {
  const { server, syncAs, statePath } = await plainDirectory(t);
  await server.root.sync.push({ projectKey: "acme/other", filePath: "o.md", content: "Other.\n" });
  // That release checked nothing, and kept a state for each key.
  const unchecked = readFileSync(statePath, "utf8").replace(/,\s*"checked": true/, "");
  rmSync(statePath);
  await syncAs("acme/other");
  writeFileSync(statePath, unchecked);

  t.regex((await syncAs("acme/plain")).stderr, /sync with acme\/other/);
  t.deepEqual(await server.notes("acme/plain"), { "plain.md": "Plain.\n" });
});

test.serial("a restore is never a directory's first upload", async (t) => {
  const { server, a } = await besideOther(t);
  const fresh = join(a.machine.home, "fresh");
  write(join(fresh, "private.md"), "Private.\n");
  const { stdout } = await a.recall("restore", "o.md", "--dir", fresh, "--project", "acme/other");
  t.regex(stdout, /restored +o.md.*on the server alone/s);
  t.deepEqual(await server.notes("acme/other"), { "o.md": "One.\n", "new.md": "New.\n" });
  t.deepEqual(readdirSync(fresh), ["private.md"]);
});

test.serial("a memory directory that links into its checkout gets no shared notes", async (t) => {
  const { a } = await twoClones(t, { "global/tabs.md": "Use tabs.\n" }, ME);
  const shop = cloneOn(a.machine, "shop", "git@git.example:acme/shop.git");
  write(join(shop.root, "notes/shop.md"), "Shop.\n");
  write(join(shop.dir, "../session.jsonl"), "");
  symlinkSync(join(shop.root, "notes"), shop.dir);
  t.like(await shop.recall("sync"), { code: 0, stderr: "" });
  t.deepEqual(readdirSync(join(shop.root, "notes")), ["shop.md"]);
});
