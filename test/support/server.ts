import { createPrivateKey } from "node:crypto";
import { join } from "node:path";
import { pino } from "pino";
import { createRecallClient } from "../../src/sdk/index.js";
import { readConfig } from "../../src/server/config.js";
import { startServer as start } from "../../src/server/server.js";
import { generateDeviceKey } from "../../src/signing/keys.js";
import { signRequest } from "../../src/signing/sign-request.js";
import { readLeaves } from "../../src/store/audit-log.js";
import { problemsOf, requireSound } from "./check.js";
import { createTestClock } from "./clock.js";
import { tempDir } from "./temp.js";

export const TOKEN = "test-root-token";

/**
 * Starts the real server on loopback, on a database file of its own, and stops it when the test ends.
 *
 * `env` holds RECALL_* settings. `clock` defaults to one that moves only by `advance`; pass `systemClock` when real
 * processes will sign requests for longer than a few seconds. `dir` reuses another server's data directory.
 *
 * The test ends with `recall-server check`, log verifier included. One that damages the database passes `check: false`.
 */
export async function startServer(
  t,
  { env = {}, clock = createTestClock(), dir = tempDir(t), check = true } = {},
) {
  const logs = [];
  const log = pino({}, { write: (line) => logs.push(JSON.parse(line)) });
  const settings = {
    RECALL_PORT: "0",
    RECALL_DB_PATH: join(dir, "recall.db"),
    RECALL_TOKEN: TOKEN,
    RECALL_RATE_LIMIT_MAX: "1000000",
    RECALL_BACKUP_INTERVAL_HOURS: "0",
    ...env,
  };
  let running = await start(readConfig(settings), { clock, log });
  await running.settled();
  const { url } = running;
  const clients = [];
  t.teardown(async () => {
    for (const client of clients) client.close();
    await running.stop();
    if (check) requireSound(await problemsOf(settings.RECALL_DB_PATH));
  });

  /** An SDK client that does not retry. */
  function client(credential, options = {}) {
    clients.push(createRecallClient({ url, credential, clock, retries: 0, ...options }));
    return clients.at(-1);
  }

  let devices = 0;
  const server = {
    url,
    dir,
    dbPath: settings.RECALL_DB_PATH,
    token: TOKEN,
    clock,
    logs,
    client,
    root: client({ token: TOKEN }),
    get context() {
      return running.context;
    },

    /** Moves the clock, and waits for the maintenance that this sets off. */
    async advance(ms) {
      await running.settled();
      clock.advance(ms);
      await running.settled();
    },

    stop: () => running.stop(),

    /** Starts again at the same address. `whileStopped` may replace the database. */
    async restart(whileStopped = () => {}, changedEnv = {}) {
      await running.stop();
      await whileStopped();
      Object.assign(settings, { RECALL_PORT: new URL(url).port }, changedEnv);
      running = await start(readConfig(settings), { clock, log });
      await running.settled();
    },

    /** Enrolls and approves a device. The result is its client, with `id`, `name` and `credential` added. */
    async enroll({ scope = "sync", name = `${scope}-${++devices}`, limits, ...options } = {}) {
      const { privateKey, publicKey } = generateDeviceKey();
      const { userCode } = await server.root.enrollment.enroll({ name, publicKey, agent: "test" });
      const { device } = await server.root.enrollment.approveEnrollment({ userCode, scope, limits });
      const credential = { deviceId: device.id, privateKey };
      return { ...client(credential, options), id: device.id, name, credential };
    },

    /** The headers that a credential puts on a request. */
    headersFor(credential, method, path, body = "") {
      if (!credential) return {};
      if (credential.token) return { authorization: `Bearer ${credential.token}` };
      return signRequest({
        method,
        url: new URL(path, url),
        body: Buffer.from(body),
        keyId: credential.deviceId,
        privateKey: createPrivateKey(credential.privateKey),
        now: clock.now(),
      });
    },

    /** Sends "METHOD /path" as JSON, or as it is if `body` is text or bytes. `credential: null` sends none. */
    async http(route, body, { credential = { token: TOKEN }, headers } = {}) {
      const [method, path] = route.split(" ");
      const bytes = typeof body === "object" && !(body instanceof Uint8Array) ? JSON.stringify(body) : body;
      const response = await fetch(url + path, {
        method,
        body: bytes,
        headers: {
          "content-type": "application/json",
          // A pooled connection would not survive `restart`.
          connection: "close",
          ...server.headersFor(credential, method, path, bytes),
          ...headers,
        },
      });
      const text = await response.text();
      const json = response.headers.get("content-type") === "application/json" ? JSON.parse(text) : undefined;
      return { status: response.status, headers: response.headers, text, json };
    },

    /** The whole log, parsed. */
    leaves() {
      const { store } = running.context;
      return readLeaves(store.db, 0, store.tree.size, Number.POSITIVE_INFINITY).map((leaf) =>
        JSON.parse(leaf),
      );
    },
  };
  return server;
}
