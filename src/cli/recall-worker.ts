#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { pino } from "pino";
import { SECOND_MS, systemClock } from "../platform/clock.js";
import { VERSION } from "../protocol/version.js";
import { createClaude } from "../worker/claude.js";
import { readWorkerConfig } from "../worker/config.js";
import { runWorker } from "../worker/worker.js";

/** Less than the 10 s after which container runtimes kill a process that they asked to stop. */
const STOP_MS = 8 * SECOND_MS;

const program = new Command("recall-worker")
  .description("Asks Claude Code to combine the edits that clashed on a Recall server.")
  .version(VERSION)
  .option("--server <url>", "the server's URL (RECALL_WORKER_SERVER)")
  .option("--dir <path>", "where the worker keeps its key (RECALL_WORKER_DIR, default ~/.recall/worker)")
  .option("--name <name>", "the name to enroll under (RECALL_WORKER_NAME, default worker)")
  .option("--allow-cleartext", "allow http to another machine (RECALL_ALLOW_CLEARTEXT)")
  .addHelpText("after", "\nExample:\n  recall-worker --server https://recall.example.com --name desk")
  .showHelpAfterError("(add --help to see the options)")
  .exitOverride()
  .action(work);

const messageOf = (error: unknown) => `recall-worker: ${error instanceof Error ? error.message : error}`;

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
    return program.error(messageOf(error));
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
  console.error(messageOf("the server did not answer; the jobs held here return when their leases run out"));
  process.exit(1);
}

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    console.error(messageOf(error));
    process.exitCode = 1;
  }
}
