import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { backUp } from "../support/device.js";
import { hostOf } from "../support/host.js";

// Both files are what the first release gave for the steps below. Programs rely on them: never regenerate them.
const golden = (name) => JSON.parse(readFileSync(`test/fixtures/release-1/golden/${name}.json`, "utf8"));

// Made up, and in pieces so that no scanner takes this file for a leak.
const token = (letter) => `token: ghp${"_"}${letter}Wq9Zk3Lm7Rt2Xv8Bn4Cd6Fg1Hj5Ps0Yu9Ae\n`;

/** These differ from run to run, or are for people to read, so only their types are compared. */
const FREE =
  /^(.*_at|at|lastSyncAt|tree_?size|root_?hash|signed_?note|verifier_?key|device_?id|privateKey|pushId|cursor|seq|reason|message|moved_to|paused)$/i;

/** Parses JSON, and puts a fixed word in place of whatever depends on the run. */
function steady(json, { machine, server, kiln }) {
  const text = json
    .replaceAll(kiln.dir, "NOTES")
    .replaceAll(machine.home, "HOME")
    .replaceAll(server.url, "URL");
  return JSON.parse(text, (key, value) => {
    if (key === "cached") return undefined;
    return FREE.test(key) && typeof value !== "object" ? typeof value : value;
  });
}

/** A connected laptop whose directory meets everything that a sync can report. `outputs` is what it printed. */
async function eventfulLaptop(t) {
  const server = await startSyncServer(t);
  const machine = createMachine(t);
  const kiln = cloneOn(machine);
  const setting = { machine, server, kiln };
  const outputs = {};
  async function record(name, command, env = {}) {
    const { stdout } = await machine.run([...command.split(" "), "--json"], { cwd: kiln.root, env });
    outputs[name] = steady(stdout, setting);
  }
  const theirs = async (filePath, content) => {
    const note = { projectKey: "acme/kiln", filePath };
    const { file } = await server.root.sync.getFile(note);
    await server.root.sync.push({ ...note, content, deleted: !content, baseSha256: file.sha256 });
  };

  await record("connect", `connect ${server.url} --name laptop --global me`, server.env);
  await record("ignore", "ignore corp/*");
  await record("link", "link acme/kiln --yes");
  for (const name of "clash merge keep drop gone leak news x y z".split(" "))
    kiln.save(`${name}.md`, `The ${name} is at 5.\n`);
  kiln.save("global/tabs.md", "Use tabs.\n");
  kiln.save("allowed.md", token("a"));
  await kiln.recall("allow", "allowed.md");

  await theirs("clash.md", "The clash is at 6.\n");
  await theirs("merge.md", "Theirs.\nThe merge is at 5.\n");
  await theirs("keep.md", "The keep is at 6.\n");
  await theirs("news.md", "The news is at 6.\n");
  await theirs("gone.md", undefined);
  await hostOf(t, server).succeeds("forget", "acme/kiln", "leak.md", "--yes");
  kiln.save("clash.md", "The clash is at 7.\n");
  kiln.save("merge.md", "The merge is at 5.\nMine.\n");
  kiln.save("leak.md", "The leak is at 5.\nMore.\n");
  kiln.save("secret.md", token("b"));
  for (const name of ["keep.md", "drop.md"]) kiln.remove(name);
  await record("sync --dry-run", "sync --dry-run");
  await record("sync", "sync");
  await record("log", "log merge.md");
  await record("diff", "diff merge.md");
  await record("search", "search theirs");
  await record("restore FILE", "restore news.md");
  await record("promote", "promote news.md");

  const restore = backUp(server);
  // A read is a leaf, which the laptop sees and the restore takes away.
  await server.notes();
  await kiln.recall("sync");
  await restore();
  kiln.remove("global");
  await record("sync after a restored backup", "sync");
  for (const name of ["x", "y", "z", "keep", "allowed"]) kiln.remove(`${name}.md`);
  kiln.save("merge.md", "Edited.\n");
  kiln.remove("global");
  write(join(machine.home, ".claude/projects/-gone/memory/note.md"), "Its checkout is gone.\n");
  await record("status", "status");
  await record("status --all", "status --all");
  await record("sync --all", "sync --all --yes");
  await record("audit reset", "audit reset");
  const watch = kiln.start("watch", "--json");
  outputs.watch = steady((await watch.printed(/^\{.*\}$/m))[0], setting);
  watch.child.kill("SIGTERM");
  await watch.ended;

  // With the server away, this edit stays in the saved state as a write that awaits its answer.
  kiln.save("merge.md", "Edited again.\n");
  kiln.remove("secret.md");
  await server.stop();
  await machine.run(["hook"], { input: JSON.stringify({ hook_event_name: "Stop", cwd: kiln.root }) });
  const { findings, ...doctor } = steady((await kiln.recall("doctor", "--json")).stdout, setting);
  outputs.doctor = { ...doctor, findings: findings.slice(0, 2) };
  return { ...setting, outputs };
}

/** The JSON files of a home. A name that is made from a path or an address is checked by the fixtures' test. */
function savedFiles(setting) {
  const home = join(setting.machine.home, ".recall");
  const paths = readdirSync(home, { recursive: true }).filter((path) => path.endsWith(".json"));
  return Object.fromEntries(
    paths.map((path) => {
      const saved = steady(readFileSync(join(home, path), "utf8"), setting);
      return [path.replace(/\/.*/, `/${saved.target?.projectKey ?? "*"}`), saved];
    }),
  );
}

test("--json and the saved files keep the first release's names and values", async (t) => {
  const laptop = await eventfulLaptop(t);
  t.deepEqual(laptop.outputs, golden("outputs"));
  // A later release may save more. The hooks of the first may still be reading these files, so none may save less.
  t.like(savedFiles(laptop), golden("home"));
});
