import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Command } from "commander";
import { importRows } from "../../notes/import.js";
import type { Config } from "../../server/config.js";
import { checkDatabase } from "../../store/check.js";
import { readDatabase } from "../../store/database.js";
import { importLog, isInUse, readSource } from "../../store/import-source.js";
import { Store } from "../../store/store.js";
import { HOST } from "../../store/transaction.js";
import { examples } from "../options.js";
import { count, note, printJson, printTable, say } from "../output.js";
import { progress } from "../progress.js";
import { configOf, replaceWith } from "./host-store.js";

export function define(command: Command): void {
  examples(command, "recall-server --db /var/lib/recall/recall.db import /srv/old/recall.db")
    .description(
      "Reads a pimlabs/recall database into a new or empty one. Stop both servers first. The source is not changed.",
    )
    .argument("<file>", "its recall.db, with any -wal file beside it, or one of its backups")
    .option("--json", "print JSON")
    .action(async (file: string, { json }: { json?: boolean }) => {
      const config = configOf(command);
      const outcome = await replaceWith(config, (staged) => build(config, file, staged));
      (json ? printJson : report)(outcome);
    });
}

async function build({ dbPath }: Config, file: string, staged: string) {
  if (existsSync(dbPath) && (await readDatabase(dbPath, isInUse).catch(() => true))) {
    throw new Error(`${dbPath} is not an empty Recall database; give a new path with --db or RECALL_DB_PATH`);
  }
  note(`Importing ${file}`);
  return readSource(file, dirname(staged), async (source) => {
    importLog(source, staged);
    const store = Store.open(staged);
    try {
      const rows = await store.write(HOST, (tx) => importRows(tx, source, basename(file)));
      const { problems } = checkDatabase(store.db, { onProgress: progress("Checked", "leaves") });
      return { ...rows, problems };
    } finally {
      store.close();
    }
  });
}

function report({ imported, leftBehind, problems }: Awaited<ReturnType<typeof build>>): void {
  const { passkeys, evaluations, invalidRows } = leftBehind;
  printTable(
    ["IMPORTED", "COUNT"],
    Object.entries(imported).map(([what, amount]) => [what, `${amount}`]),
    "",
  );
  if (passkeys > 0) say(`Left behind: ${count(passkeys, "passkey")}. Register a new one on the admin page.`);
  if (evaluations > 0)
    say(`Left behind: ${count(evaluations, "evaluation")}, which this server does not serve.`);
  for (const { table, name, reason } of invalidRows) say(`Left behind in ${table}: ${name}: ${reason}`);
  for (const problem of problems) note(`Warning: 'recall-server check' will report: ${problem}`);
  say("Start the server at the old address, with the old RECALL_TOKEN if any machine uses it.");
}
