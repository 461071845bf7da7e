import { copyFileSync, cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { write } from "../claude/checkouts.js";
import { createMachine } from "../support/cli.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

// What the first release wrote. Its keys were made for these files, and open nothing else.
const FIXTURES = "test/fixtures/release-1";
const OLD_DIR = "/tmp/recall-release-1/notes";
const OLD_URL = JSON.parse(readFileSync(join(FIXTURES, "home/settings.json"), "utf8")).url;

function startOnFixture(t) {
  const dir = tempDir(t);
  copyFileSync(join(FIXTURES, "recall.db"), join(dir, "recall.db"));
  return startServer(t, { dir, clock: systemClock });
}

/** The client's files, as that release would have written them for this directory and address. */
function copyClientState(home, dir, url) {
  const paths = readdirSync(join(FIXTURES, "home"), { recursive: true }).filter((path) =>
    path.endsWith(".json"),
  );
  for (const path of paths) {
    const text = readFileSync(join(FIXTURES, "home", path), "utf8")
      .replaceAll(OLD_DIR, dir)
      .replaceAll(OLD_URL, url);
    const { target } = JSON.parse(text);
    const name = target
      ? join(dirname(path), `${sha256(`${target.dir}\0${target.projectKey}`).slice(0, 32)}.json`)
      : path.replace(encodeURIComponent(OLD_URL), encodeURIComponent(url));
    write(join(home, ".recall", name), text);
  }
}

test("a format 1 database opens with its notes, history and credentials", async (t) => {
  const { root, context } = await startOnFixture(t);
  const note = { projectKey: "acme/app", filePath: "a.md" };
  t.is((await root.sync.getFile({ ...note, filePath: "plain.md" })).file.content, "café\n");
  t.is((await root.sync.listVersions(note)).versions.length, 5);
  t.like((await root.sync.search({ text: "vent" })).matches, [{ filePath: "kiln.md" }]);
  t.is((await root.enrollment.listDevices({})).devices.filter(({ ephemeral }) => !ephemeral).length, 6);
  t.is(context.store.db.value("SELECT count(*) FROM passkeys"), 2);
});

test("an upgrade removes the half snapshot of one that was killed", async (t) => {
  const dir = tempDir(t);
  copyFileSync(join(FIXTURES, "recall.db"), join(dir, "recall.db"));
  const files = ["a.db.1.partial", "a.db.1.partial-journal", "mine.db"].map((name) =>
    write(join(dir, "backups/admin", name), "half"),
  );
  await startServer(t, { dir, clock: systemClock });
  t.deepEqual(files.map(existsSync), [false, false, true]);
});

test("format 1 client state goes on with its key, bases, checkpoint and choices", async (t) => {
  const server = await startOnFixture(t);
  const machine = createMachine(t);
  const dir = join(machine.home, "notes");
  cpSync(join(FIXTURES, "notes"), dir, { recursive: true });
  copyClientState(machine.home, dir, server.url);
  const target = ["--dir", dir, "--project", "acme/kiln"];
  t.like(JSON.parse(await machine.recall("status", ...target, "--json")), { waiting: [], skipped: [] });

  // Without its base, this edit could remove no line.
  write(join(dir, "kiln.md"), "Fire to cone 6.\n");
  await server.root.sync.push({ projectKey: "acme/kiln", filePath: "old.md", deleted: true });
  await machine.recall("sync", ...target);
  t.is(readFileSync(join(dir, "kiln.md"), "utf8"), "Fire to cone 6.\n");
  t.false(existsSync(join(dir, "old.md")));
  t.regex(await machine.recall("ignore"), /corp\/\*/);
  t.regex(await machine.recall("audit", "verify"), /The log is sound/);
});

test("the first release's audit export verifies", async (t) => {
  const path = join(process.cwd(), FIXTURES, "audit.jsonl");
  t.like(JSON.parse(await createMachine(t).recall("audit", "verify", path, "--json")), {
    ok: true,
    tree_size: 50,
  });
});
