import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { write } from "../claude/checkouts.js";
import { cloneOn } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { startServer } from "../support/server.js";
import { createToken } from "./machines.js";

async function start(t) {
  const server = await startServer(t, { clock: systemClock });
  const machine = createMachine(t, { RECALL_SOURCE_ENV: "laptop" });
  const env = { RECALL_TOKEN: server.token };
  return {
    server,
    machine,
    connectWithToken: (args = [], on = machine) => on.run(["connect", server.url, ...args], { env }),
    devices: async () => (await server.root.enrollment.listDevices({})).devices,
  };
}

function savedFiles({ home }) {
  const dir = join(home, ".recall");
  const paths = existsSync(dir) ? readdirSync(dir, { recursive: true }).map((name) => join(dir, name)) : [];
  return paths.filter((path) => path.endsWith(".json"));
}

const savedText = (machine) =>
  savedFiles(machine)
    .map((path) => readFileSync(path, "utf8"))
    .join("");

test("with the token a machine approves itself, once, and keeps a private key but not the token", async (t) => {
  const { server, machine, connectWithToken, devices } = await start(t);
  t.like(await connectWithToken(), {
    code: 0,
    stdout: `Connected to ${server.url} as laptop, with the admin scope.\n`,
  });
  t.false(savedText(machine).includes(server.token));
  t.deepEqual(
    savedFiles(machine).map((path) => statSync(path).mode & 0o777),
    [0o600, 0o600, 0o600, 0o600],
  );

  t.regex(await machine.recall("connect", "--global", "zoë"), /^Already connected/);
  t.regex(savedText(machine), /"globalName": "zoë"/);
  t.is((await devices()).length, 1);
});

test("without it, a machine shows a code and waits for another to approve it", async (t) => {
  const { server, machine: owner, connectWithToken } = await start(t);
  const connecting = createMachine(t).start(["connect", server.url, "--name", "desktop"]);
  await connectWithToken();
  const [, fingerprint, url, code] = await connecting.printed(
    /(SHA256:\S+).*?(\S+)\/admin#\/approve\/(\S+)\n/s,
  );
  t.is(url, server.url);

  await owner.recall("devices", "approve", code, "--fingerprint", fingerprint);
  const { code: exit, stdout } = await connecting.ended;
  t.is(exit, 0);
  t.regex(stdout, /as desktop, with the sync scope/);
});

test("a machine that is denied says so, and saves nothing", async (t) => {
  const { server, machine } = await start(t);
  const connecting = machine.start(["connect", server.url]);
  const [, userCode] = await connecting.printed(/Code: +(\S+)\n/);
  await server.root.enrollment.denyEnrollment({ userCode });
  const { code, stderr } = await connecting.ended;
  t.is(code, 1);
  t.regex(stderr, /turned this machine down/);
  t.deepEqual(savedFiles(machine), []);
});

test("a taken name gets a number unless it was asked for, and a failure leaves no code waiting", async (t) => {
  const { server, machine, connectWithToken } = await start(t);
  await server.enroll({ name: "Laptop" });
  t.regex((await connectWithToken(["--name", "laptop"])).stderr, /already exists/);
  t.regex(
    (await machine.run(["connect", server.url], { env: { RECALL_TOKEN: "wrong" } })).stderr,
    /RECALL_TOKEN/,
  );
  const env = { RECALL_TOKEN: (await createToken(server)).credential.token };
  t.regex((await machine.run(["connect", server.url], { env })).stderr, /cannot approve devices/);
  t.deepEqual((await server.root.enrollment.listEnrollments({})).enrollments, []);
  t.like(JSON.parse((await connectWithToken(["--json", "--scope", "sync"])).stdout), {
    name: "laptop-2",
    scope: "sync",
  });
});

test("a revoked machine connects again with a new key", async (t) => {
  const { server, connectWithToken, devices } = await start(t);
  await connectWithToken();
  const [old] = await devices();
  await server.root.enrollment.revokeDevice({ deviceId: old.id });
  t.is((await connectWithToken()).code, 0);
  const [renewed] = await devices();
  t.like(renewed, { name: "laptop", revokedAt: undefined });
  t.not(renewed.publicKey, old.publicKey);
});

test("a machine with no global name is told of the global notes that the server has", async (t) => {
  const { server, machine, connectWithToken } = await start(t);
  t.notRegex((await connectWithToken()).stderr, /the server has notes/);
  await server.root.sync.push({ projectKey: "global:zoë", filePath: "tabs.md", content: "Use tabs.\n" });
  const second = createMachine(t);
  t.regex((await connectWithToken([], second)).stderr, /under global:zoë.*recall connect --global 'zoë'/);
  t.notRegex((await machine.run(["connect", "--global", "zoë"])).stderr, /the server has notes/);
});

test("cleartext to another host, or no URL, is wrong usage", async (t) => {
  const machine = createMachine(t);
  const { code, stderr } = await machine.run(["connect", "http://recall.invalid"]);
  t.is(code, 2);
  t.regex(stderr, /--allow-cleartext/);
  t.is((await machine.run(["connect"])).code, 2);
});

test("disconnecting revokes the device and removes its key", async (t) => {
  const { server, machine, connectWithToken, devices } = await start(t);
  await connectWithToken(["--scope", "sync"]);
  t.regex((await machine.run(["disconnect"])).stderr, /--yes/);
  t.like(await machine.run(["disconnect", "--yes"]), { code: 0, stderr: "" });

  t.truthy((await devices())[0].revokedAt);
  t.false(savedText(machine).includes("PRIVATE KEY") || savedText(machine).includes(server.url));
  t.is(await machine.recall("disconnect"), "This machine is not connected.\n");
});

test("with the server down, the key is kept unless --local is given", async (t) => {
  const { server, machine, connectWithToken } = await start(t);
  await connectWithToken();
  await server.stop();
  t.regex((await machine.run(["disconnect", "--yes"])).stderr, /cannot reach.*--local/);
  t.regex(savedText(machine), /PRIVATE KEY/);
  await machine.recall("disconnect", "--yes", "--local");
  t.notRegex(savedText(machine), /PRIVATE KEY/);
});

test("disconnecting names what is unsent in every directory before it asks, and the hooks that stay", async (t) => {
  const { machine, connectWithToken } = await start(t);
  await connectWithToken(["--global", "me"]);
  await machine.recall("init");
  const [kiln, byHand] = [cloneOn(machine), join(machine.home, "notes")];
  kiln.save("sent.md", "Cone 6.\n");
  write(join(byHand, "old.md"), "Old.\n");
  await kiln.recall("sync");
  await machine.recall("sync", "--dir", byHand, "--project", "acme/notes");
  kiln.save("glaze.md", "Celadon.\n");
  kiln.save("global/tabs.md", "Use tabs.\n");
  write(join(byHand, "old.md"), "New.\n");

  const asked = await machine.run(["disconnect"]);
  t.regex(
    asked.stderr,
    /lacks 2 changes in .*: glaze.md, global\/tabs.md; .*recall sync --dir .* --project acme\/kiln/,
  );
  t.regex(asked.stderr, /lacks 1 change in .*notes: old.md/);
  await kiln.recall("sync");

  const { stdout, stderr } = await machine.run(["disconnect", "--yes", "--json"]);
  t.deepEqual(JSON.parse(stdout).unsent, [{ dir: byHand, project_key: "acme/notes", paths: ["old.md"] }]);
  t.regex(stderr, /hooks are still installed.*recall init --remove/);
});
