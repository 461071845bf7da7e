import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { cloneOn, startSyncServer, withHooks } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { backUp } from "../support/device.js";
import { hostOf } from "../support/host.js";
import { createAuthkey } from "./machines.js";

const LIMITS = { projects: ["acme/*"], readOnly: true };

async function start(t) {
  const server = await startSyncServer(t);
  const devices = async () => (await server.root.enrollment.listDevices({})).devices;
  const newest = async () => (await devices())[0];
  return {
    server,
    devices,
    newest,
    connect: (machine, ...args) => machine.run(["connect", ...args], { env: server.env }),
    revoke: async () => server.root.enrollment.revokeDevice({ deviceId: (await newest()).id }),
    limit: async () => server.root.enrollment.setLimits({ id: (await newest()).id, limits: LIMITS }),
  };
}

/** What a machine that the first release connected has saved. */
const forgetAccess = ({ home }) => rmSync(join(home, ".recall/access"), { recursive: true });

test.serial(
  "a copied home given another name becomes its own device, and the original goes on",
  async (t) => {
    const { server, connect, devices } = await start(t);
    const [machine, image] = [createMachine(t), createMachine(t)];
    const kiln = cloneOn(machine);
    await connect(machine, "--name", "first-vm", "--scope", "sync");
    kiln.save("machine/paths.md", "Tools are in /opt.\n");
    await kiln.recall("sync");
    cpSync(machine.home, image.home, { recursive: true });

    t.regex((await connect(machine, "--name", "first-vm")).stdout, /^Already connected/);
    const { stdout, stderr } = await connect(machine, "--name", "second-vm");
    t.is(stdout, `Connected to ${server.url} as second-vm, with the sync scope.\n`);
    t.regex(stderr, /first-vm, which stays a device/);
    kiln.save("machine/paths.md", "Tools are in /srv.\n");
    t.like(await kiln.recall("sync"), { code: 0, stderr: "" });
    t.deepEqual(await server.notes("machine:first-vm"), { "paths.md": "Tools are in /opt.\n" });
    t.deepEqual(await server.notes("machine:second-vm"), { "paths.md": "Tools are in /srv.\n" });

    t.regex(await image.recall("connect"), /^Already connected .* as first-vm/);
    const [second, first] = await devices();
    t.not(second.publicKey, first.publicKey);
  },
);

test.serial("a copy that is turned down, or whose name is taken, keeps the key that it had", async (t) => {
  const { server, connect } = await start(t);
  const machine = createMachine(t);
  await connect(machine, "--name", "first-vm");
  t.regex((await connect(machine, "--name", "First-VM")).stderr, /already exists/);
  const connecting = machine.start(["connect", "--name", "second-vm"]);
  const [, userCode] = await connecting.printed(/Code: +(\S+)\n/);
  await server.root.enrollment.denyEnrollment({ userCode });
  t.is((await connecting.ended).code, 1);
  t.regex(await machine.recall("connect"), /^Already connected .* as first-vm/);
});

test.serial("a revoked machine is told the command, which keeps its name, scope and limits", async (t) => {
  const { server, connect, revoke, limit, newest } = await start(t);
  const machine = await withHooks(t);
  const kiln = cloneOn(machine);
  await connect(machine, "--name", "laptop", "--scope", "sync");
  await limit();
  await revoke();

  kiln.save("kiln.md", "Cone 6.\n");
  const told = [
    ...[await kiln.recall("sync"), await kiln.recall("watch")].map(({ stderr }) => stderr),
    (await kiln.recall("doctor")).stdout,
    ...[await kiln.fire("SessionStart"), await kiln.fire("Stop")].map(({ systemMessage }) => systemMessage),
  ];
  for (const text of told)
    t.regex(text, new RegExp(`laptop, has been revoked.*'recall connect ${server.url}'`));

  t.regex((await connect(machine)).stdout, /as laptop, with the sync scope \(acme\/\*, read-only\)/);
  t.like(await newest(), { name: "laptop", scope: "sync", limits: LIMITS, revokedAt: undefined });
});

test.serial("only an authkey that a revoked machine has not had brings it back", async (t) => {
  const { server, revoke, devices } = await start(t);
  const keys = [await createAuthkey(server), await createAuthkey(server), await createAuthkey(server)];
  const [first, renewed, fresh] = keys.map(({ key }) => ({ RECALL_AUTHKEY: key }));
  const machine = createMachine(t, { RECALL_URL: server.url });
  const kiln = cloneOn(machine);
  const sync = (env) => machine.run(["sync"], { cwd: kiln.root, env });
  await sync(first);
  await sync(renewed);
  await revoke();

  kiln.save("kiln.md", "Cone 6.\n");
  for (const env of [renewed, first]) t.regex((await sync(env)).stderr, /revoked.*recall authkey create/);
  forgetAccess(machine);
  t.regex((await sync(first)).stderr, /revoked.*recall authkey create/);
  t.is((await devices()).length, 1);

  t.is((await sync(fresh)).code, 0);
  t.deepEqual(await server.notes(), { "kiln.md": "Cone 6.\n" });
  await revoke();
  t.regex((await sync(fresh)).stderr, /revoked/);
});

test.serial("a restore remembers the limits and the revocations of the devices that it loses", async (t) => {
  const { server, connect, limit, revoke, newest } = await start(t);
  const { key } = await createAuthkey(server);
  const host = hostOf(t, server);
  const { path } = await host.json("backup");
  const laptop = createMachine(t);
  await connect(laptop, "--name", "laptop", "--scope", "sync");
  await limit();
  const cloud = cloneOn(createMachine(t, { RECALL_URL: server.url, RECALL_AUTHKEY: key }));
  await cloud.recall("sync");
  await revoke();
  await server.restart(() => host.succeeds("restore", path));

  t.regex((await cloud.recall("sync")).stderr, /revoked/);
  t.notRegex((await connect(laptop)).stderr, /no record/);
  t.like(await newest(), { name: "laptop", scope: "sync", limits: LIMITS });
});

test.serial(
  "if the server has no record, a machine takes no more than it knew it had, and says so",
  async (t) => {
    const { server, connect, limit, newest } = await start(t);
    const restore = backUp(server);
    const [admin, limited, old] = [createMachine(t), createMachine(t), createMachine(t)];
    await connect(admin, "--name", "admin");
    await connect(old, "--name", "old", "--scope", "sync");
    forgetAccess(old);
    await connect(limited, "--name", "limited", "--scope", "sync");
    await limit();
    await limited.recall("connect");
    await restore();

    await connect(admin);
    t.like(await newest(), { name: "admin", scope: "admin" });
    t.regex((await connect(limited)).stderr, /no record.*recall devices limit limited/);
    t.like(await newest(), { name: "limited", scope: "sync", limits: LIMITS });
    t.regex((await connect(old)).stderr, /no record/);
    t.like(await newest(), { name: "old", scope: "sync" });

    await restore();
    await connect(limited, "--scope", "admin");
    t.like(await newest(), { name: "limited", scope: "admin", limits: undefined });
  },
);
