#!/usr/bin/env node
import { pino } from "pino";
import { SECOND_MS, systemClock } from "../platform/clock.js";
import { createClaude } from "../worker/claude.js";
import { readWorkerConfig } from "../worker/config.js";
import { runWorker } from "../worker/worker.js";
import { createProgram, exitWith } from "./options.js";

/** Less than the 10 s after which container runtimes kill a process that they asked to stop. */
const STOP_MS = 8 * SECOND_MS;

const description = "Asks Claude Code to combine the edits that clash on a Recall server.";
const program = createProgram(
  "recall-worker",
  description,
  "recall-worker --server https://recall.example.com --name desk",
)
  .option("--server <url>", "the server's URL (RECALL_WORKER_SERVER)")
  .option("--dir <path>", "where the worker keeps its key (RECALL_WORKER_DIR, default ~/.recall/worker)")
  .option("--name <name>", "the name to enroll under (RECALL_WORKER_NAME, default worker)")
  .option("--allow-cleartext", "allow http to another machine (RECALL_ALLOW_CLEARTEXT)")
  .action(work);

/** The settings, with flags beating the environment. */
function settings() {
  const { server, dir, name, allowCleartext } = program.opts<Record<string, string | true | undefined>>();
  const flags = Object.entries({
    RECALL_WORKER_SERVER: server,
    RECALL_WORKER_DIR: dir,
    RECALL_WORKER_NAME: name,
    RECALL_ALLOW_CLEARTEXT: allowCleartext,
  }).flatMap(([variable, value]) => (value ? [[variable, String(value)]] : []));
  try {
    return readWorkerConfig({ ...process.env, ...Object.fromEntries(flags) });
  } catch (error) {
    return program.error(`recall-worker: ${(error as Error).message}`);
  }
}

/** JSON logs go to stdout, and what a person needs to stderr. */
async function work(): Promise<void> {
  const config = settings();
  const stopping = new AbortController();
  const stop = () => {
    stopping.abort();
    setTimeout(giveUp, STOP_MS).unref();
  };
  process.on("SIGTERM", stop).on("SIGINT", stop);
  await runWorker({
    config,
    model: createClaude(config.claude),
    clock: systemClock,
    log: pino({ level: config.logLevel }),
    tell: console.error,
    signal: stopping.signal,
  });
}

function giveUp(): never {
  exitWith(program, "the server did not answer; the jobs held here return when their leases run out");
  process.exit();
}

await program.parseAsync().catch((error) => exitWith(program, error));
