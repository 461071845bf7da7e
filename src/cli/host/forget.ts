import { type Command, Option } from "commander";
import { type CopyPolicy, forgetNote, nameOf } from "../../notes/forget.js";
import { count, someOf } from "../../platform/text.js";
import type { Config } from "../../server/config.js";
import { holdsAnyText } from "../../store/erase.js";
import { isSameFile } from "../../store/files.js";
import type { Transaction } from "../../store/transaction.js";
import type { FileRef } from "../../store/versions.js";
import { examples } from "../options.js";
import { confirm, printJson, say } from "../terminal.js";
import { backupsWhere, eraseForGood, reportBackups, sayList } from "./erasing.js";
import { type ChangeOptions, changeOptions, configOf, rehearse, withStore } from "./host-store.js";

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
    return eraseForGood(store, change, "the note is forgotten");
  });

  const backups = await backupsWhere(config, (db) => holdsAnyText(db, outcome.erased));
  if (options.json) return printJson({ dryRun, ...outcome, backups });
  const { erased, deleted, jobsClosed, copies } = outcome;
  say(
    `${dryRun ? "Would erase" : "Erased"} ${count(erased.length, "text")} of ${nameOf(note)}, with ${count(jobsClosed.length, "unfinished merge job")}.`,
  );
  sayList(dryRun ? "Would delete:" : "Deleted:", deleted.map(nameOf));
  sayList(
    "These notes had the same text, and may still hold the secret; forget them too:",
    copies.map(nameOf),
  );
  reportBackups(config, backups, "the text");
  if (!dryRun) say("Machines that pulled the note have seen the secret, so change it as well.");
}
