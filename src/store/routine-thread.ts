// One of the threads of `threads.ts`. It opens the database for each order, so that it holds nothing between them.

import { parentPort } from "node:worker_threads";
import { Refusal } from "../protocol/refusal.js";
import { openDatabase, readDatabase, sqliteCode } from "./database.js";
import { saveLatestTime } from "./dates.js";
import type { Order } from "./routine.js";
import { createSql, type Reader } from "./sql.js";
import type { Answer, WriteOrder } from "./threads.js";
import { createTransaction, type Group } from "./transaction.js";

function write(dbPath: string, { origin, group: handed }: WriteOrder, run: (db: Reader) => unknown): unknown {
  const db = openDatabase(dbPath, { upgrades: false });
  try {
    const sql = createSql(db);
    sql.run("BEGIN IMMEDIATE");
    // The caller's credential was checked before this transaction. A host command may have revoked it since.
    if (sql.value("SELECT 1 FROM audit_log WHERE seq >= ?", handed.firstSeq)) {
      throw new Refusal("overloaded", "a host command wrote meanwhile; try again", { retryAfterSeconds: 1 });
    }
    const group: Group = { ...handed, db, sql, isDiskFull: false, leaves: [] };
    const output = run(createTransaction(group, origin));
    if (group.leaves.length > 0) saveLatestTime(sql, group.at);
    sql.run("COMMIT");
    return output;
  } finally {
    // This undoes a transaction that has not committed.
    db.close();
  }
}

async function answer({ dbPath, order }: { dbPath: string; order: Order | WriteOrder }): Promise<Answer> {
  try {
    const routine = (await import(order.module))[order.name];
    const run = (db: Reader) => routine(db, order.input);
    return { output: "origin" in order ? write(dbPath, order, run) : await readDatabase(dbPath, run) };
  } catch (cause) {
    const { message, stack } = cause as Error;
    return {
      error: Object.assign(new Error(message), { stack }),
      refusal: cause instanceof Refusal ? { reason: cause.reason, details: cause.details } : undefined,
      sqliteCode: sqliteCode(cause),
    };
  }
}

parentPort?.on("message", async (message) => parentPort?.postMessage(await answer(message)));
