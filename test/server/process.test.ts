import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import test from "ava";
import { createRecallClient } from "../../src/sdk/index.js";
import { createMachine } from "../support/cli.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const program = resolve("dist/src/cli/recall-server.js");
const FILE = { projectKey: "app", filePath: "a.md" };

async function serve(t, machine) {
  const running = machine.start(["--port", "0"], { program });
  const [, url] = await running.printed(/serving at (\S+),/);
  const token = readFileSync(join(machine.home, "data/recall.token"), "utf8").trim();
  const client = createRecallClient({ url, credential: { token }, protocol: "grpc", retries: 0 });
  t.teardown(() => client.close());
  return { ...running, url, token, client };
}

test("SIGHUP leaves the server running", async (t) => {
  const server = await serve(t, createMachine(t));
  server.child.kill("SIGHUP");
  await server.client.sync.push({ ...FILE, content: "still here" });
  server.child.kill("SIGTERM");
  t.is((await server.ended).code, 0);
});

for (const signal of ["SIGTERM", "SIGINT"]) {
  test(`a first start needs no settings, and ${signal} leaves one whole file to start from`, async (t) => {
    const machine = createMachine(t);
    const first = await serve(t, machine);
    await first.client.sync.push({ ...FILE, content: "private words" });
    const changes = first.client.sync.watch(FILE)[Symbol.asyncIterator]();
    await changes.next();

    first.child.kill(signal);
    await refused(t, changes.next(), "shutting_down");
    const { code, stdout, stderr } = await first.ended;
    t.is(code, 0);
    t.true(stderr.includes(`connect ${first.url}`));
    t.notRegex(stdout + stderr, new RegExp(`${first.token}|private words`));
    t.false(existsSync(join(machine.home, "data/recall.db-wal")));
    for (const name of ["recall.db", "recall.token"]) {
      t.is(statSync(join(machine.home, "data", name)).mode & 0o777, 0o600);
    }

    const logs = stdout.trimEnd().split("\n").map(JSON.parse);
    const push = logs.find(({ call }) => call === "Push");
    t.like(push, { level: "info", msg: "request", address: "127.0.0.1", actor: "operator", status: 200 });
    t.is(logs.at(-1).msg, "stopped");

    const second = await serve(t, machine);
    t.is(second.token, first.token);
    t.is((await second.client.sync.getFile(FILE)).file.content, "private words");
  });
}

test("it goes on serving when the reader of its log has gone", async (t) => {
  const { child, client, ended } = await serve(t, createMachine(t));
  child.stdout.destroy();
  for (const content of ["1", "2", "3"])
    await client.sync.push({ ...FILE, filePath: `${content}.md`, content });
  child.kill("SIGTERM");
  t.is((await ended).code, 0);
});

test("bad settings are all named, before anything is created", async (t) => {
  const env = { RECALL_PORT: "80a", RECALL_BACKUP_KEEP: "0", RECALL_MERGE_ENABLED: "maybe" };
  const machine = createMachine(t, env);
  const { code, stderr } = await machine.run([], { program });
  t.is(code, 1);
  for (const name of Object.keys(env)) t.true(stderr.includes(`${name} must`), stderr);
  t.false(existsSync(join(machine.home, "data")));
});

test("a start that cannot succeed ends with one line that says why", async (t) => {
  const { port } = new URL((await startServer(t)).url);
  const machine = createMachine(t, { RECALL_PORT: "0" });
  writeFileSync(join(machine.home, "text"), "neither a certificate nor a database\n".repeat(20));

  for (const [env, message] of [
    [{ RECALL_PORT: port }, /EADDRINUSE.*choose another RECALL_PORT/],
    [{ RECALL_TLS_CERT: "text" }, /must be set together/],
    [{ RECALL_TLS_CERT: "text", RECALL_TLS_KEY: "text" }, /matching pair of PEM files/],
    [{ RECALL_DB_PATH: "text" }, /cannot open text/],
  ]) {
    const { code, stderr } = await machine.run([], { program, env });
    t.is(code, 1);
    t.regex(stderr, message);
    t.regex(stderr, /^recall-server: .*\n$/);
  }
  t.is((await machine.run(["--prot", "1"], { program })).code, 2);
});
