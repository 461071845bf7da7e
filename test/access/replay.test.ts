import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import test from "ava";
import { HOUR_MS, systemClock } from "../../src/platform/clock.js";
import { projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";
import { foreignHeaders } from "./foreign-signer.js";
import { leavesOf } from "./machines.js";

const SERVER_COMMAND = fileURLToPath(new URL("../../src/cli/recall-server.js", import.meta.url));
const FILE = JSON.stringify({ project_key: projectKey, file_path: "a.md" });
const PUSH = JSON.stringify({ project_key: projectKey, file_path: "a.md", content: "hi\n" });

/** Signs once, and returns a function that sends those same bytes each time. */
async function capture(server, device, route, body, options) {
  const headers = await foreignHeaders(server, device, route, body, options);
  return () => server.http(route, body, { credential: null, headers });
}

/** Serves a stopped server's database at its address, from a process of its own. Returns what kills it. */
async function serveApart(t, { url, dbPath, dir }) {
  const env = { HOME: dir, RECALL_PORT: new URL(url).port, RECALL_DB_PATH: dbPath };
  const child = spawn(process.execPath, [SERVER_COMMAND], { env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL") && exited;
  t.teardown(kill);
  for await (const line of createInterface(child.stderr)) if (line.includes(url)) return kill;
  throw new Error("the server did not start");
}

test("a write, a read and a refusal stay spent when the server is killed, and new requests work at once", async (t) => {
  const server = await startServer(t, { clock: systemClock });
  const device = await server.enroll();
  await server.stop();
  let kill = await serveApart(t, server);

  for (const [route, body, status] of [
    ["POST /sync", PUSH, 200],
    ["POST /recall.v1.SyncService/GetFile", FILE, 200],
    ["POST /v1/authkeys", "{}", 403],
  ]) {
    const send = await capture(server, device, route, body);
    const sendUnused = await capture(server, device, route, body);
    t.is((await send()).status, status);
    await kill();
    kill = await serveApart(t, server);

    t.is((await sendUnused()).status, status);
    t.regex((await send()).text, /already received/, route);
  }
});

test("every kind of answer spends the nonce", async (t) => {
  const server = await startServer(t);
  const device = await server.enroll();
  for (const [route, body, status, options] of [
    ["GET /v1/devices/me", undefined, 200],
    ["POST /sync", "not JSON", 400],
    ["POST /recall.v1.SyncService/GetFile", FILE, 404],
    ["POST /recall.v1.SyncService/RestoreFile", FILE, 404],
    ["POST /recall.v1.SyncService/Push", "{", 400],
    [
      "POST /recall.v1.AuditService/FollowEntries",
      "\0\0\0\0\x02{}",
      200,
      { headers: { "content-type": "application/connect+json" } },
    ],
  ]) {
    const send = await capture(server, device, route, body, options);
    t.like(await send(), { status }, route);
    t.regex((await send()).text, /already received/, route);
  }
});

test("of copies that arrive together, one runs", async (t) => {
  const server = await startServer(t);
  const send = await capture(server, await server.enroll(), "POST /sync", PUSH);
  const answers = await Promise.all(Array.from({ length: 8 }, send));
  t.deepEqual(answers.map(({ status }) => status).sort(), [200, ...Array(7).fill(401)]);
  t.is(leavesOf(server, "push").length, 1);
});

test("a nonce that is in the log is spent for good, but for its own device only", async (t) => {
  const server = await startServer(t);
  const [device, other] = [await server.enroll(), await server.enroll()];
  const push = async (signer) => (await capture(server, signer, "POST /sync", PUSH, { nonce: "once" }))();
  t.is((await push(device)).status, 200);
  await server.advance(HOUR_MS);
  t.is((await push(device)).status, 401);
  t.is((await push(other)).status, 200);
});
