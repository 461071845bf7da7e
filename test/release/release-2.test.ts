import { copyFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import test from "ava";
import { slugOf } from "../../src/agents/claude/machine.js";
import { systemClock } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { write } from "../claude/checkouts.js";
import { cloneOn } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

// What release 1.1.0 wrote: a server with a team, and a member's laptop with three edits that it could not send. Its
// keys were made for these files, and open nothing else. Never regenerate them.
const FIXTURES = resolve("test/fixtures/release-2");
const read = (path) => readFileSync(join(FIXTURES, path), "utf8");

const OLD = { home: "/tmp/recall-release-2", url: JSON.parse(read("home/settings.json")).url };
const { deviceId } = JSON.parse(read(`home/devices/${encodeURIComponent(OLD.url)}.json`));

function startOnFixture(t) {
  const dir = tempDir(t);
  copyFileSync(join(FIXTURES, "recall.db"), join(dir, "recall.db"));
  return startServer(t, { dir, clock: systemClock });
}

/** Every word in the laptop's files, and in their names, that depends on where it was and whom it called. */
function placesOf({ home, url }) {
  const root = `${home}/kiln`;
  const dir = `${home}/.claude/projects/${slugOf(root)}/memory`;
  const folders = [
    [dir, "acme/kiln"],
    [`${dir}/global`, "global:me"],
    [`${dir}/machine`, "machine:laptop"],
    [`${dir}/team-notes`, "team:acme/kiln"],
  ];
  const hashed = [
    ...folders.flatMap(([path, key]) => [`${path}\0${key}`, `${path}\0`]),
    ...[root, dir, `first\0${dir}`, `${url}\n${deviceId}`, `${root}\0acme/kiln\0acme/kiln\0git.example`],
  ].map(sha256);
  const hashes = [32, 16].flatMap((length) => hashed.map((hash) => hash.slice(0, length)));
  return [dir, home, url, encodeURIComponent(url), ...hashes];
}

/** The laptop, with its files as that release would have written them for this home and address. */
function laptopOf(t, { url }) {
  const machine = createMachine(t);
  const kiln = cloneOn(machine);
  const [before, after] = [OLD, { home: machine.home, url }].map(placesOf);
  const moved = (text) => before.reduce((result, word, at) => result.replaceAll(word, after[at]), text);
  const targets = { home: join(machine.home, ".recall"), project: join(kiln.dir, "..") };
  for (const [from, to] of Object.entries(targets)) {
    for (const path of readdirSync(join(FIXTURES, from), { recursive: true }))
      if (statSync(join(FIXTURES, from, path)).isFile())
        write(join(to, moved(path)), moved(read(join(from, path))));
  }
  return { machine, kiln };
}

test("a database of 1.1.0 opens with its history, undos, people and erasings", async (t) => {
  const { root } = await startOnFixture(t);
  const notes = root.project("acme/kiln");
  t.is(await notes.read("crlf.md"), "\uFEFFCafé\r\nno ending");
  const history = await notes.history("merging.md");
  t.deepEqual(await Promise.all(history.slice(-3).map(({ id }) => notes.readVersion(id))), [
    "Rebase first.\nForce-push freely.\nSign commits.\n",
    "Rebase first.\nForce-push freely.\n",
    "Rebase first.\n",
  ]);
  t.deepEqual((await root.sync.undoSession({ session: "tuesday" })).diffs, []);
  t.is(await notes.read("leak.md"), undefined);
  await refused(t, root.project("@ana/acme/kiln").list(), "project_forbidden");
});

test("--json keeps the names and values of 1.1.0", async (t) => {
  const server = await startOnFixture(t);
  const machine = createMachine(t, { RECALL_URL: server.url, RECALL_TOKEN: server.token });
  for (const [command, output] of Object.entries(JSON.parse(read("outputs.json"))))
    t.like(JSON.parse(await machine.recall(...command.split(" "), "--json")), output, command);
});

test("a home of 1.1.0 goes on with its key, bases, team and choices, and sends its edits by session", async (t) => {
  const { machine, kiln } = laptopOf(t, await startOnFixture(t));
  t.like(await kiln.recall("sync"), { code: 0, stderr: "" });
  async function blame(path) {
    const { lines } = JSON.parse((await kiln.recall("blame", path, "--json")).stdout);
    return lines.map(({ session, text }) => `${session}: ${text}`);
  }
  t.deepEqual(await blame("firing.md"), [
    ": Fire to cone 6.",
    "first: Cool slowly.",
    "second: Vent the room.",
  ]);
  t.deepEqual(await blame("team-notes/deploy.md"), [": Deploy on Mondays.", "second: Never on Fridays."]);
  t.is(kiln.read("global/tabs.md"), "Use tabs.\n");
  t.regex(await machine.recall("ignore"), /corp\/\*/);
});

test("an audit export of 1.1.0 verifies", async (t) => {
  const { ok, tree_size } = JSON.parse(
    await createMachine(t).recall("audit", "verify", join(FIXTURES, "audit.jsonl"), "--json"),
  );
  t.deepEqual([ok, tree_size], [true, read("audit.jsonl").trim().split("\n").length - 1]);
});
