import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { systemClock } from "../../src/platform/clock.js";
import { hostOf } from "../support/host.js";
import { output, testWith } from "../support/programs.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";
import { createNotes } from "./notes.js";

/** A server, and the shipped script with a folder as its remote. */
async function setup(t, rclone) {
  const server = await startServer(t, { clock: systemClock });
  const [HOME, remote] = [tempDir(t), tempDir(t)];
  const env = {
    HOME,
    PATH: `${dirname(rclone)}:/usr/bin:/bin`,
    RECALL_DB_PATH: server.dbPath,
    RECALL_OFFSITE: `offsite:${remote}`,
    RCLONE_CONFIG_OFFSITE_TYPE: "local",
  };
  const send = () => output(resolve("deploy/offsite.sh"), [], { env });
  return { server, host: hostOf(t, server), backups: join(server.dir, "backups"), remote, env, send };
}

testWith(
  "rclone",
  "a lost machine is restored from the copy, and clients send what it lacks",
  async (t, rclone) => {
    const { server, host, backups, remote, env, send } = await setup(t, rclone);
    const [laptop, device] = [createNotes(t, server), await server.enroll()];
    await laptop.sync({ "a.md": "early\n" });
    const { path: snapshot } = await host.json("backup");
    writeFileSync(`${snapshot}.growing.partial`, "half");
    await send();
    await send();
    t.deepEqual(readdirSync(remote), [basename(snapshot)]);
    const { lastOffboxAt, troubles } = await server.root.status.getHealth({});
    t.true(Date.parse(lastOffboxAt) > 0);
    t.deepEqual(troubles, []);
    await laptop.sync({ "late.md": "late\n" });

    await server.restart(async () => {
      rmSync(server.dir, { recursive: true });
      mkdirSync(backups, { recursive: true });
      await t.throwsAsync(send(), { message: /there is no snapshot/ });
      await output(rclone, ["copy", "--max-depth", "1", env.RECALL_OFFSITE, backups], { env });
      await host.succeeds("restore", snapshot);
    });
    t.like((await device.sync.pull({ projectKey: "app" })).files, [{ content: "early\n" }]);
    await laptop.sync();
    const newcomer = createNotes(t, server);
    await newcomer.sync();
    t.deepEqual(newcomer.read(), { "a.md": "early\n", "late.md": "late\n" });
    await t.notThrowsAsync(send());
  },
);

testWith("rclone", "a copy that differs from its snapshot is not reported as made", async (t, rclone) => {
  const { host, backups, remote, send } = await setup(t, rclone);
  const { path: snapshot } = await host.json("backup");
  // With the same size and time, only reading it back can tell.
  const copy = join(remote, basename(snapshot));
  writeFileSync(copy, Buffer.alloc(statSync(snapshot).size));
  for (const path of [snapshot, copy]) utimesSync(path, 1e9, 1e9);

  await t.throwsAsync(send(), { message: /differ/ });
  t.false(existsSync(join(backups, ".last-offbox")));
});

testWith("rclone", "damage to a snapshot here does not spread to its copy", async (t, rclone) => {
  const { host, remote, send } = await setup(t, rclone);
  const { path: snapshot } = await host.json("backup");
  const bytes = readFileSync(snapshot);
  await send();
  writeFileSync(snapshot, "damaged");

  await t.throwsAsync(send(), { message: /immutable/ });
  t.true(readFileSync(join(remote, basename(snapshot))).equals(bytes));
});
