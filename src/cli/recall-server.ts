#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { VERSION } from "../protocol/version.js";

const program = new Command("recall-server")
  .description("Serves Recall. Every setting is a RECALL_* variable; the common ones are also flags.")
  .version(VERSION)
  .option("--host <address>", "the address to listen on (RECALL_HOST, default 127.0.0.1)")
  .option("--port <number>", "the port to listen on (RECALL_PORT, default 8787)")
  .option("--db <path>", "the database file (RECALL_DB_PATH, default data/recall.db)")
  .option("--public-url <url>", "the address that browsers use (RECALL_PUBLIC_URL)")
  .addHelpText("after", "\nExample:\n  recall-server --port 8787 --db /var/lib/recall/recall.db")
  .showHelpAfterError("(add --help to see the options)")
  .exitOverride();

/** The settings, with flags beating the environment. */
async function settings() {
  const { readConfig } = await import("../server/config.js");
  const { host, port, db, publicUrl } = program.opts<Record<string, string | undefined>>();
  const flags = { RECALL_HOST: host, RECALL_PORT: port, RECALL_DB_PATH: db, RECALL_PUBLIC_URL: publicUrl };
  return readConfig({
    ...process.env,
    ...Object.fromEntries(Object.entries(flags).filter(([, value]) => value)),
  });
}

program.action(async () => (await import("./host/serve.js")).serve(await settings()));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    console.error(`recall-server: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
}
