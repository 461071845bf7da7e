// Runs on a thread of its own, so that building and reading the heavy requests does not count as the server's delay.
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { timed } from "./figures.js";

/** The longest that each probe took. */
export interface Waits {
  healthMs: number;
  pushMs: number;
}

const PAUSE_MS = 10;

const { url, headers } = workerData as { url: string; headers: Record<string, string> };

async function ask(path: string, request?: RequestInit): Promise<void> {
  const response = await fetch(url + path, request);
  const text = await response.text();
  if (!response.ok) throw new Error(`${path} answered ${text}`);
}

const health = () => ask("/health");
const push = () =>
  ask("/recall.v1.SyncService/Push", {
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify({
      project_key: "probe",
      file_path: "a.md",
      content: `${Date.now()}`,
      replace: true,
    }),
  });

let isOver = false;
parentPort?.on("message", () => {
  isOver = true;
});

async function longest(probe: () => Promise<void>): Promise<number> {
  let ms = 0;
  for (; !isOver; await sleep(PAUSE_MS)) ms = Math.max(ms, await timed(probe));
  return ms;
}

await Promise.all([health(), push()]);
parentPort?.postMessage("ready");
const [healthMs, pushMs] = await Promise.all([longest(health), longest(push)]);
parentPort?.postMessage({ healthMs, pushMs } satisfies Waits);
