import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { systemClock } from "../../src/platform/clock.js";
import { isEarlier } from "../../src/protocol/version.js";
import { findProgram, output, startProgram, testWith } from "../support/programs.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";
import { createNotes } from "./notes.js";

const CONFIG = ["-config", resolve("deploy/litestream.yml")];
const RECALL_SERVER = resolve("dist/src/cli/recall-server.js");
const LOAD = { projectKey: "load", content: "x".repeat(2048) };

/** Earlier versions can spoil the replica or the database, so with one of those the drill is skipped. */
function findSoundLitestream() {
  const path = findProgram("litestream");
  const version =
    path && /\d+\.\d+\.\d+/.exec(execFileSync(path, ["version"], { encoding: "utf8", env: {} }))?.[0];
  return version && !isEarlier(version, "0.5.17") ? path : "";
}

testWith(
  "litestream",
  "a lost disk is restored from the replica, and clients send what it missed",
  async (t, litestream) => {
    const server = await startServer(t, { clock: systemClock });
    const HOME = tempDir(t);
    const env = { HOME, RECALL_DB_PATH: server.dbPath, LITESTREAM_REPLICA_URL: `file://${HOME}/replica` };
    const host = (...args) => output(process.execPath, [RECALL_SERVER, ...args], { env });
    const replicator = startProgram(t, litestream, ["replicate", ...CONFIG], env);
    const [laptop, desk] = [createNotes(t, server), createNotes(t, server)];
    const device = await server.enroll();
    await laptop.sync({ "a.md": "early\n" });
    await desk.sync();

    // Litestream dies in the middle of a stream of writes, as it would with its machine.
    let sent = 0;
    let loading = true;
    const writers = Array.from({ length: 4 }, async () => {
      while (loading) await device.sync.push({ ...LOAD, filePath: `${sent++}.md` });
    });
    for (let round = 0; round < 3; round++) await replicator.printed(/ltx file uploaded/);
    await replicator.kill();
    loading = false;
    await Promise.all(writers);
    await laptop.sync({ "a.md": "laptop\nearly\n" });
    await desk.sync({ "a.md": "early\ndesk\n", "late.md": "late\n" });

    await server.restart(async () => {
      rmSync(server.dir, { recursive: true });
      const replica = join(HOME, "replica.db");
      await output(litestream, ["restore", ...CONFIG, "-o", replica, server.dbPath], { env });
      await host("restore", replica);
      t.regex(await host("check"), /is sound/);
    });
    const pull = async (projectKey) => (await device.sync.pull({ projectKey })).files;
    t.true((await pull("load")).length > 0);
    t.deepEqual(
      (await pull("app")).map(({ content }) => content),
      ["early\n"],
    );

    for (const notes of [laptop, desk]) t.regex((await notes.sync()).stderr, /no longer extends/);
    t.is((await laptop.sync()).code, 0);
    const newcomer = createNotes(t, server);
    await newcomer.sync();
    for (const notes of [laptop, desk, newcomer]) {
      t.deepEqual(notes.read(), { "a.md": "laptop\nearly\ndesk\n", "late.md": "late\n" });
    }
    t.regex(await host("check"), /is sound/);
  },
  { path: findSoundLitestream() },
);
