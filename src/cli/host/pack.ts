import type { Command } from "commander";
import { count } from "../../platform/text.js";
import type { Config } from "../../server/config.js";
import { takeServerLock } from "../../store/database-files.js";
import { scrub } from "../../store/erase.js";
import { packHistory, shrinksInPlace } from "../../store/pack.js";
import { compactIndexStep } from "../../store/search-index.js";
import type { Reader } from "../../store/sql.js";
import type { Store } from "../../store/store.js";
import { HOST } from "../../store/transaction.js";
import { examples } from "../options.js";
import { note, printJson, progress, say } from "../terminal.js";
import { configOf, withStore } from "./host-store.js";

export function definePack(command: Command): void {
  examples(command, "recall-server pack")
    .description(
      "Stores old versions as compressed deltas, as the server does by itself. The server may be running. If it is not, the file is also rewritten as small as it can be.",
    )
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }) => {
      const config = configOf(command);
      const report = await withStore(config, {}, async (store) => {
        const bytesBefore = sizeOf(store.db);
        while (await store.write(HOST, compactIndexStep));
        const packed = await packHistory(store, { onProgress: progress("Looked at", "texts") });
        shrink(config, store);
        return { packed, bytesBefore, bytesAfter: sizeOf(store.db) };
      });
      if (json) return printJson(report);
      const [before, after] = [report.bytesBefore, report.bytesAfter].map((size) => (size / 1e6).toFixed(1));
      say(`Packed ${count(report.packed, "old text")}. The database went from ${before} to ${after} MB.`);
    });
}

/** Rewriting the file keeps every other writer out until it is done, so it is not done beside a server. */
function shrink({ dbPath }: Config, store: Store): void {
  let unlock: () => void;
  try {
    unlock = takeServerLock(dbPath);
  } catch {
    store.flushWal("PASSIVE");
    if (!shrinksInPlace(store.db))
      note(
        "The server will reuse the freed space. To shrink the file, stop the server and run this once more.",
      );
    return;
  }
  try {
    scrub(store);
  } finally {
    unlock();
  }
}

function sizeOf(db: Reader): number {
  return db.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") ?? 0;
}
