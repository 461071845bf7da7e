import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { generateDeviceKey } from "../../src/signing/keys.js";
import { createNotes } from "../deploy/notes.js";
import { noteOf, projectKey } from "../support/notes.js";
import { findProgram, testWith } from "../support/programs.js";
import { refused } from "../support/refusal.js";
import { TOKEN } from "../support/server.js";
import { createHost } from "./server-process.js";

const NEW_NAMESPACE = ["--user", "--map-root-user", "--mount"];
const canMount =
  spawnSync("unshare", [...NEW_NAMESPACE, "mount", "-t", "tmpfs", "none", "/mnt"]).status === 0;
const withSmallDisk = (title, run) =>
  testWith("unshare", title, run, { path: canMount ? findProgram("unshare") : "" });

/** A host whose data directory is a real file system of `megabytes`, mounted where only its servers see it. */
async function createSmallHost(t, unshare, megabytes) {
  const host = createHost(t);
  const dir = dirname(host.dbPath);
  mkdirSync(dir);
  const mount = `mount -t tmpfs -o size=${megabytes}m none "$0" && echo mounted && exec cat`;
  const holder = spawn(unshare, [...NEW_NAMESPACE, "sh", "-c", mount, dir]);
  t.teardown(() => holder.kill());
  await once(holder.stdout, "data");
  const enter = [
    findProgram("nsenter"),
    `--target=${holder.pid}`,
    "--user",
    "--mount",
    "--preserve-credentials",
  ];
  const filler = join(`/proc/${holder.pid}/root`, dir, "filler");
  return {
    serve: () => host.serve([...enter, `--wd=/proc/${holder.pid}/root${host.machine.home}`]),
    fill: () => t.throws(() => appendFileSync(filler, Buffer.alloc(megabytes * 2 ** 20)), { code: "ENOSPC" }),
    empty: () => rmSync(filler),
  };
}

async function pullAsNewMachine(server, name) {
  const { privateKey, publicKey } = generateDeviceKey();
  const { enrollment } = server.client(undefined);
  const { userCode, enrollmentId } = await enrollment.enroll({ name, publicKey });
  await server.root.enrollment.approveEnrollment({ userCode });
  const { deviceId } = await enrollment.pollEnrollment({ enrollmentId });
  return (await server.client({ deviceId, privateKey }).sync.pull({ projectKey })).files;
}

const troubleKinds = async ({ root }) => (await root.status.getHealth({})).troubles.map(({ kind }) => kind);

withSmallDisk(
  "on a disk that something else keeps full, a new machine gets its notes",
  async (t, unshare) => {
    const host = await createSmallHost(t, unshare, 32);
    let server = await host.serve();
    await noteOf(server.root).push("text\n");

    for (const name of ["laptop", "desk"]) {
      host.fill();
      await refused(t, noteOf(server.root, "new.md").push("x"), "disk_full");
      const files = [{ filePath: "note.md", deleted: true }];
      await refused(t, server.root.sync.batchPush({ projectKey, files }), "disk_full");
      t.like(await pullAsNewMachine(server, name), [{ content: "text\n" }]);
      t.deepEqual(await troubleKinds(server), ["disk"]);

      await server.stop();
      host.fill();
      server = await host.serve();
    }

    host.empty();
    await noteOf(server.root, "new.md").push("x");
    t.deepEqual(await troubleKinds(server), []);
  },
);

withSmallDisk("pushes that fill the disk leave room for pulls, and lose nothing", async (t, unshare) => {
  const server = await (await createSmallHost(t, unshare, 24)).serve();
  const push = (n) => noteOf(server.root, `${n}.md`).push(`${n} `.repeat(100_000));
  let answered = 0;
  await refused(
    t,
    async () => {
      for (; answered < 1000; answered++) await push(answered);
    },
    "disk_full",
  );

  for (let n = 0; n < 300; n++) await server.root.sync.pull({ projectKey: "other" });
  t.true((await pullAsNewMachine(server, "laptop")).length > 0);
  t.is((await server.root.sync.listFiles({ projectKey })).files.length, answered);
});

withSmallDisk(
  "a machine whose edit a full disk refuses still gets the others', and sends it later",
  async (t, unshare) => {
    const host = await createSmallHost(t, unshare, 32);
    const { url } = await host.serve();
    const [laptop, desk] = [1, 2].map(() => createNotes(t, { url, token: TOKEN }));
    await desk.sync();
    await laptop.sync({ "a.md": "laptop\n" });
    host.fill();
    t.regex((await desk.sync({ "b.md": "desk\n" })).stderr, /disk is full/);
    const both = { "a.md": "laptop\n", "b.md": "desk\n" };
    t.deepEqual(desk.read(), both);

    host.empty();
    await desk.sync();
    await laptop.sync();
    t.deepEqual(laptop.read(), both);
  },
);
