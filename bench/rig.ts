import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { readText } from "../src/platform/files.js";
import { createRecallClient, generateDeviceKey, type Scope } from "../src/sdk/index.js";

export const TOKEN = "bench";
const START_DEADLINE_MS = 60_000;

const root = mkdtempSync(join(tmpdir(), "recall-bench-"));
const children = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(root, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

export const newDir = () => mkdtempSync(join(root, "dir-"));

export function findProgram(name: string): string | undefined {
  const paths = (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, name));
  return paths.find(existsSync);
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Starts a program with nothing but `env`, and resolves once its stderr matches `ready`. */
export async function start(
  command: string[],
  ready: RegExp,
  env: NodeJS.ProcessEnv = {},
  deadlineMs = START_DEADLINE_MS,
) {
  const [program = "", ...args] = command;
  const started = performance.now();
  const child = spawn(program, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  children.add(child);
  const ended = once(child, "close");
  let said = "";
  const match = await new Promise<RegExpExecArray>((resolve, reject) => {
    const fail = () => reject(new Error(`${program} did not start:\n${said}`));
    setTimeout(fail, deadlineMs).unref();
    void ended.then(fail);
    child.stderr.on("data", (text) => {
      said = (said + text).slice(-10_000);
      const match = ready.exec(said);
      if (match) resolve(match);
    });
  });
  async function stop() {
    child.kill("SIGTERM");
    await ended;
  }
  /** Only Linux shows it. */
  const peakMegabytes = () =>
    Number(/VmHWM:\s+(\d+)/.exec(readText(`/proc/${child.pid}/status`) ?? "")?.[1]) / 1000;
  return { url: match[1] ?? "", startMs: performance.now() - started, peakMegabytes, stop };
}

/** The real server, with its request log on. Only the rate limit and scheduled backups are out of the way. */
export async function startRecall(dir = newDir(), deadlineMs?: number) {
  const flags = process.env.RECALL_BENCH_NODE_FLAGS?.split(" ") ?? [];
  const server = await start(
    [process.execPath, ...flags, resolve("dist/src/cli/recall-server.js")],
    /serving at (\S+),/,
    {
      RECALL_PORT: "0",
      RECALL_DB_PATH: join(dir, "recall.db"),
      RECALL_TOKEN: TOKEN,
      RECALL_RATE_LIMIT_MAX: "100000000",
      RECALL_BACKUP_INTERVAL_HOURS: "0",
    },
    deadlineMs,
  );
  const { url } = server;
  const client = createRecallClient({ url, credential: { token: TOKEN } });
  return {
    ...server,
    client,
    async enroll(scope: Scope) {
      const { privateKey, publicKey } = generateDeviceKey();
      const { userCode } = await client.enrollment.enroll({ name: scope, publicKey });
      const { device } = await client.enrollment.approveEnrollment({ userCode, scope });
      return { deviceId: device?.id ?? "", privateKey };
    },
    async megabytes() {
      const metrics = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${TOKEN}` } });
      return Number(/^process_resident_memory_bytes (\d+)/m.exec(await metrics.text())?.[1]) / 1e6;
    },
    stop() {
      client.close();
      return server.stop();
    },
  };
}

export type Recall = Awaited<ReturnType<typeof startRecall>>;

export function startBaseline(name: "floor" | "idle-connect") {
  return start([process.execPath, resolve(`dist/bench/baselines/${name}.js`), newDir()], /at (\S+)\n/);
}

export async function startEtcd() {
  const etcd = findProgram("etcd");
  if (!etcd) return undefined;
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const flags = {
    "data-dir": newDir(),
    "listen-client-urls": url,
    "advertise-client-urls": url,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
  };
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  return { ...(await start([etcd, ...args], /serving (client traffic|insecure client)/)), url };
}
