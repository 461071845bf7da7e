import { statSync } from "node:fs";
import { latestCheckpoint } from "../../client/audit-entries.js";
import type { Memory } from "../../client/memory.js";
import { devicePath } from "../../client/saved-device.js";
import { type Server, withServer } from "../../client/server.js";
import { serverUrl } from "../../client/settings.js";
import { syncMemory } from "../../client/sync-memory.js";
import { SECOND_MS } from "../../platform/clock.js";
import { shellWord } from "../../platform/shell-word.js";
import { isEarlier, VERSION } from "../../protocol/version.js";
import { createRecallClient, type RecallClient } from "../../sdk/client.js";
import { MAX_AGE_SECONDS, MAX_AHEAD_SECONDS } from "../../signing/verify-request.js";
import { describeFork } from "../../sync/witness.js";
import { warnOfExpiry } from "../authkey-expiry.js";
import { count } from "../output.js";
import { attempt, type Finding, ok, problem, skipped, warning } from "./finding.js";

const QUICKLY = { timeoutMs: 5 * SECOND_MS, retries: 0 };

/** Checks all that needs the server. Without `memory`, the log is not compared with what a directory has seen. */
export async function checkServer(env: NodeJS.ProcessEnv, memory: Memory | undefined): Promise<Finding[]> {
  const open = await attempt("server", () => checkWithoutKey(env));
  if (open[0]?.status === "problem")
    return [
      ...open,
      ...(["version", "clock", "key", "log"] as const).map((check) => skipped(check, "needs the server")),
    ];

  const key = await attempt("key", () => withServer(env, (server) => checkKey(env, server), QUICKLY));
  if (key[0]?.status === "problem") return [...open, ...key, skipped("log", "needs the key")];
  if (!memory) return [...open, ...key, skipped("log", "needs the project")];
  return [
    ...open,
    ...key,
    ...(await attempt("log", () => withServer(env, (server) => checkLog(server, memory), QUICKLY))),
  ];
}

async function checkWithoutKey(env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const url = serverUrl(env);
  if (!url) throw new Error("this machine has no server yet; run 'recall connect URL', or set RECALL_URL");
  // These calls carry no secret.
  const client = createRecallClient({ ...QUICKLY, url, allowCleartext: true });
  try {
    let date: string | null = null;
    const { merge } = await client.status.getHealth(
      {},
      { onHeader: (headers) => (date = headers.get("date")) },
    );
    const clock = checkClock(date);
    const failed = merge?.queue?.failed;
    const jobs = failed
      ? [warning("server", `${count(failed, "merge")} failed; see 'recall jobs list'`)]
      : [];
    return [ok("server", `${url} is healthy`), ...jobs, await checkVersion(client), clock];
  } finally {
    client.close();
  }
}

async function checkVersion({ status }: RecallClient): Promise<Finding> {
  const { server, minClient } = await status.getDiscovery({});
  const isBefore = (version = "") => isEarlier(VERSION, version);
  const both = `this is ${VERSION}, and the server is ${server?.version}`;
  const remedy = "upgrade Recall here, and run 'recall init' again";
  if (isBefore(minClient)) return problem("version", `${both}, which needs ${minClient}; ${remedy}`);
  return isBefore(server?.version) ? warning("version", `${both}; ${remedy}`) : ok("version", both);
}

function checkClock(date: string | null): Finding {
  if (!date) return skipped("clock", "the server's answer has no date");
  // The header has whole seconds.
  const ahead = Math.floor((Date.now() - Date.parse(date)) / SECOND_MS);
  if (ahead <= MAX_AHEAD_SECONDS && -ahead <= MAX_AGE_SECONDS)
    return ok("clock", "close enough to the server's");
  const offset = `${count(Math.abs(ahead), "second")} ${ahead > 0 ? "ahead of" : "behind"}`;
  return problem(
    "clock",
    `this machine is ${offset} the server, which then refuses its signatures; set the clock`,
  );
}

async function checkKey(env: NodeJS.ProcessEnv, { url, client, device }: Server): Promise<Finding[]> {
  if (!device) {
    await client.sync.listProjects({ pageSize: 1 });
    return [ok("key", "the server accepts RECALL_TOKEN")];
  }
  const { name, scope, authkeyExpiresAt } = await client.enrollment.getOwnDevice({});
  const path = devicePath(env, url);
  const isExposed = process.platform !== "win32" && (statSync(path).mode & 0o077) !== 0;
  const expiry = warnOfExpiry(authkeyExpiresAt);
  return [
    ok("key", `this machine is ${name}, with the ${scope} scope`),
    ...(isExposed ? [problem("key", `other users can read it; run: chmod 600 ${shellWord(path)}`)] : []),
    ...(expiry ? [warning("key", expiry)] : []),
  ];
}

async function checkLog(server: Server, memory: Memory): Promise<Finding[]> {
  const { fork } = await syncMemory(server, memory, { dryRun: true });
  if (fork) return [problem("log", describeFork(fork))];
  const { size } = await latestCheckpoint(server.client);
  return [ok("log", `it extends what this machine has seen, up to leaf ${size - 1}`)];
}
