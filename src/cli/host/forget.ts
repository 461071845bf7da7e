import { type Command, Option } from "commander";
import { type CopyPolicy, forgetNote, nameOf } from "../../notes/forget.js";
import { count, someOf } from "../../platform/text.js";
import { backupsOf } from "../../server/backups.js";
import type { Config } from "../../server/config.js";
import { recordedSettings } from "../../server/recorded-settings.js";
import { readDatabase } from "../../store/database.js";
import { holdsAnyText, scrub } from "../../store/erase.js";
import { isSameFile } from "../../store/files.js";
import { HOST, type Transaction } from "../../store/transaction.js";
import type { FileRef } from "../../store/versions.js";
import { examples } from "../options.js";
import { confirm, printJson, say } from "../terminal.js";
import { type ChangeOptions, changeOptions, configOf, rehearse, withStore } from "./host-store.js";
import { setAsideDatabases } from "./replace.js";

interface Options extends ChangeOptions {
  copies?: CopyPolicy;
}

export function defineForget(command: Command): void {
  changeOptions(examples(command, "recall-server forget acme/app deploy.md --dry-run"))
    .description(
      "Deletes a note and erases the text of all its versions, for good. It is meant for a leaked secret, and takes no snapshot. The server may be running.",
    )
    .argument("<project>", "the project's key")
    .argument("<file>", "the note's path")
    .addOption(
      new Option("--copies <what>", "what to do with a text that another note has too").choices([
        "erase",
        "keep",
      ]),
    )
    .action((projectKey: string, filePath: string, options: Options) =>
      run(configOf(command), { projectKey, filePath }, options),
    );
}

async function run(config: Config, note: FileRef, options: Options): Promise<void> {
  const dryRun = options.dryRun ?? false;
  const change = (tx: Transaction) => forgetNote(tx, note, options.copies);
  const outcome = await withStore(config, options, async (store) => {
    const plan = await rehearse(store, change);
    if (dryRun) return plan;
    // A note may have another name by now, and its copies may go with it.
    const others = plan.deleted.filter((file) => !isSameFile(file, note)).map(nameOf);
    const also = others.length > 0 ? `, and delete ${someOf(others)},` : "";
    await confirm(`Erase ${count(plan.erased.length, "text")} of ${nameOf(note)}${also} for good?`, options);

    store.connection.pragma("secure_delete = ON");
    const done = await store.write(HOST, change);
    try {
      if (!scrub(store)) throw new Error("another program is reading the database");
    } catch (cause) {
      throw new Error(
        `the note is forgotten, but its bytes may linger on disk (${cause instanceof Error ? cause.message : cause}); fix that and run this again`,
        { cause },
      );
    }
    return done;
  });

  const backups = await backupsHolding(config, outcome.erased);
  if (options.json) return printJson({ dryRun, ...outcome, backups });
  const { erased, deleted, jobsClosed, copies } = outcome;
  say(
    `${dryRun ? "Would erase" : "Erased"} ${count(erased.length, "text")} of ${nameOf(note)}, with ${count(jobsClosed.length, "unfinished merge job")}.`,
  );
  list(dryRun ? "Would delete:" : "Deleted:", deleted.map(nameOf));
  list("These notes had the same text, and may still hold the secret; forget them too:", copies.map(nameOf));
  list("These backups still hold the text; delete them, and any copy off this machine:", backups);
  if (!recordedSettings(config.dbPath) && !process.env.RECALL_BACKUP_DIR) {
    say(
      `Only ${config.backup.dir} was searched for backups, since no server has recorded its folder for this database. If RECALL_BACKUP_DIR names another, its snapshots may hold the text.`,
    );
  } else if (backups.length === 0) say("No backup here holds the text. A copy off this machine may.");
  if (!dryRun) say("Machines that pulled the note have seen the secret, so change it as well.");
}

/** A file that cannot be read is listed too, since it may hold anything. */
async function backupsHolding(config: Config, hashes: string[]): Promise<string[]> {
  const holding = [];
  for (const path of [...backupsOf(config), ...setAsideDatabases(config)]) {
    if (await readDatabase(path, (db) => holdsAnyText(db, hashes)).catch(() => true)) holding.push(path);
  }
  return holding;
}

function list(title: string, items: string[]): void {
  if (items.length > 0) for (const line of [title, ...items.map((item) => `  ${item}`)]) say(line);
}
