import { EventEmitter, on } from "node:events";
import { join, resolve } from "node:path";
import { pino } from "pino";
import { createClaude } from "../../src/worker/claude.js";
import { readWorkerConfig } from "../../src/worker/config.js";
import { saveIdentity } from "../../src/worker/enroll.js";
import { runWorker } from "../../src/worker/worker.js";
import { createMachine } from "../support/cli.js";
import { tempDir } from "../support/temp.js";

/** The settings of a worker with no `claude`. Given a `device`, it is enrolled as that one already. */
export function workerSettings(t, server, device, more = {}) {
  const dir = join(tempDir(t), "worker");
  if (device) saveIdentity(dir, { url: server.url, ...device.credential });
  const RECALL_CLAUDE_BIN = join(dir, "no-claude");
  return { RECALL_WORKER_SERVER: server.url, RECALL_WORKER_DIR: dir, RECALL_CLAUDE_BIN, ...more };
}

/** Starts the real `recall-worker`. */
export function spawnWorker(t, env, args = []) {
  return createMachine(t, env).start(args, { program: resolve("dist/src/cli/recall-worker.js") });
}

/** Runs a worker in this process, on the server's clock. `said(pattern)` waits for its next such line. */
export function startWorker(t, server, env) {
  const events = new EventEmitter();
  const lines = on(events, "line");
  const tell = (line) => events.emit("line", line);
  const config = readWorkerConfig({ HOME: tempDir(t), ...env });
  const stopping = new AbortController();
  const ended = runWorker({
    config,
    model: createClaude(config.claude),
    clock: server.clock,
    log: pino({}, { write: tell }),
    tell,
    signal: stopping.signal,
  }).catch((error) => error);
  const stop = () => {
    stopping.abort();
    return ended;
  };
  t.teardown(stop);

  async function said(pattern) {
    for (;;) {
      const match = pattern.exec((await lines.next()).value[0]);
      // A turn of the event loop, in which the worker sets the timer that follows what it said.
      if (match) return new Promise((resolve) => setImmediate(resolve, match));
    }
  }
  return { said, stop, ended };
}
