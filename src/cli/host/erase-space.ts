import type { Command } from "commander";
import { eraseSpace } from "../../notes/spaces.js";
import { count } from "../../platform/text.js";
import { keyInSpace } from "../../protocol/people.js";
import type { Config } from "../../server/config.js";
import { projectKeys } from "../../store/projects.js";
import type { Transaction } from "../../store/transaction.js";
import { examples } from "../options.js";
import { confirm, printJson, say } from "../terminal.js";
import { backupsWhere, eraseForGood, reportBackups } from "./erasing.js";
import { type ChangeOptions, changeOptions, configOf, rehearse, withStore } from "./host-store.js";

export function defineEraseSpace(command: Command): void {
  changeOptions(examples(command, "recall-server erase-space NAME --dry-run"))
    .description(
      "Erases a removed member's own notes and their history, for good. What they wrote for the team stays. It takes no snapshot. The server may be running.",
    )
    .argument("<name>", "the member, as 'recall people list' names them")
    .action((name: string, options: ChangeOptions) => run(configOf(command), name.normalize("NFC"), options));
}

async function run(config: Config, person: string, options: ChangeOptions): Promise<void> {
  const dryRun = options.dryRun ?? false;
  const change = (tx: Transaction) => eraseSpace(tx, person);
  const describe = ({ projects, files, versions }: ReturnType<typeof change>) =>
    `the space of ${person}, with ${count(projects, "project")}, ${count(files, "note")} and ${count(versions, "version")}`;

  const outcome = await withStore(config, options, async (store) => {
    const plan = await rehearse(store, change);
    if (dryRun) return plan;
    await confirm(`Erase ${describe(plan)}, for good?`, options);
    return eraseForGood(store, change, "the space is erased");
  });

  const isInSpace = (key: string) => key.startsWith(keyInSpace(person, ""));
  const backups = await backupsWhere(config, (db) => projectKeys(db).some(isInSpace));
  if (options.json) return printJson({ dryRun, person, ...outcome, backups });
  say(`${dryRun ? "Would erase" : "Erased"} ${describe(outcome)}.`);
  reportBackups(config, backups, "these notes");
  say("The audit log keeps the notes' paths and hashes.");
}
