import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { fingerprint } from "../../src/signing/keys.js";
import { createMachine } from "../support/cli.js";
import { noteOf } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { askForCode, createAuthkey, enrollWith, findDevice } from "./machines.js";

async function start(t) {
  const server = await startServer(t, { clock: systemClock });
  const owner = createMachine(t, { RECALL_URL: server.url, RECALL_TOKEN: server.token });
  return {
    server,
    recall: (line) => owner.recall(...line.split(" ")),
    run: (line) => owner.run(line.split(" ")),
  };
}

test("waiting machines are listed, and approved only on a yes or their own fingerprint", async (t) => {
  const { server, recall, run } = await start(t);
  const [wanted, stray] = [await askForCode(server, "desktop"), await askForCode(server, "stray")];
  t.regex(await recall("devices list"), new RegExp(`desktop +${wanted.userCode} +SHA256:\\S+ +15 min`));

  const unasked = await run(`devices approve ${wanted.userCode}`);
  t.is(unasked.code, 1);
  t.true(unasked.stderr.includes(fingerprint(wanted.publicKey)));
  t.is(
    (await run(`devices approve ${wanted.userCode} --fingerprint ${fingerprint(stray.publicKey)}`)).code,
    1,
  );
  t.is(
    await recall(`devices approve ${wanted.userCode} --yes --project acme/* --project docs --read-only`),
    "Approved desktop with the sync scope, for acme/* docs, read-only.\n",
  );
  const { limits } = await findDevice(server, (await wanted.poll()).deviceId);
  t.like(limits, { projects: ["acme/*", "docs"], readOnly: true });

  t.is(await recall(`devices deny ${stray.userCode}`), "Denied stray.\n");
  await refused(t, stray.poll(), "access_denied");
});

test("a device is revoked by its name, which means the live one", async (t) => {
  const { server, recall, run } = await start(t);
  await server.root.enrollment.revokeDevice({ deviceId: (await server.enroll({ name: "laptop" })).id });
  const laptop = await server.enroll({ name: "laptop" });
  t.like(await run("devices revoke desktop --yes"), { code: 1, stdout: "" });
  await recall("devices revoke laptop --yes");

  await refused(t, laptop.enrollment.getOwnDevice({}), "device_revoked");
  t.deepEqual(JSON.parse(await recall("devices list --json")).devices, []);
  t.is((await recall("devices list --all")).match(/laptop.*revoked/g).length, 2);
});

test("changing one limit leaves the other as it is", async (t) => {
  const { server, recall, run } = await start(t);
  const { id } = await server.enroll({ name: "ci", limits: { projects: ["acme/*"] } });
  await recall("devices limit ci --read-only");
  t.like((await findDevice(server, id)).limits, { projects: ["acme/*"], readOnly: true });
  await recall(`devices limit ${id} --all-projects`);
  t.like(await findDevice(server, id), { limits: { projects: { length: 0 }, readOnly: true } });
  t.is((await run("devices limit ci")).code, 2);
});

test("an authkey is printed alone, has 500 places, and is revoked with its devices", async (t) => {
  const { server, recall } = await start(t);
  const key = (await recall("authkey create --tag cloud --project other/*")).trim();
  const device = await enrollWith(server, key);
  await refused(t, noteOf(device).push("line\n"), "project_forbidden");
  await recall("authkey limit cloud --project acme/*");
  await noteOf(device).push("line\n");

  t.regex(await recall("authkey list"), /cloud +acme\/\* +500 +yes +\d{4}-/);
  t.is(await recall("authkey revoke cloud --devices --yes"), "Revoked the authkey cloud and 1 device.\n");
  await refused(t, noteOf(device).read(), "device_revoked");
});

test("a tag that two authkeys share revokes neither", async (t) => {
  const { server, run } = await start(t);
  const keys = [await createAuthkey(server, { tag: "cloud" }), await createAuthkey(server, { tag: "cloud" })];
  const { code, stderr } = await run("authkey revoke cloud --yes");
  t.is(code, 1);
  t.true(keys.every(({ id }) => stderr.includes(id)));
  for (const { key } of keys) await enrollWith(server, key);
});

test("a token is printed alone, works within its limits, and ends when revoked", async (t) => {
  const { server, recall, run } = await start(t);
  const script = server.client({ token: (await recall("token create nightly --read-only --days 7")).trim() });
  await script.sync.listProjects({});
  await refused(t, noteOf(script).push("line\n"), "read_only");
  t.like(JSON.parse(await recall("token list --json")), {
    tokens: [{ name: "nightly", limits: { read_only: true } }],
  });

  await recall("token revoke nightly --yes");
  await refused(t, script.sync.listProjects({}), "unauthenticated");
  t.is((await run("token create forever --days 366")).code, 2);
});
