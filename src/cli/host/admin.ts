import type { Command } from "commander";
import type { Config } from "../../server/config.js";
import { projectKeys, projectStats, retiredProjects } from "../../store/projects.js";
import { readDatabase } from "../../store/read-database.js";
import { examples } from "../options.js";
import { printJson, printTable, shortTime } from "../output.js";
import { remove, rename, reopenKey, restore } from "./change-project.js";
import { changeOptions, configOf, requireDatabase } from "./host-store.js";

export function define(command: Command): void {
  examples(command, "recall-server admin list").description(
    "Manages projects. The server may be running. Each change to notes is preceded by a snapshot in the backup folder's admin/.",
  );
  const sub = (name: string, description: string, example: string) =>
    examples(command.command(name).description(description), `recall-server admin ${example}`);

  sub("list", "list the projects, and the keys that were renamed or removed", "list")
    .option("--json", "print JSON")
    .action((options) => list(configOf(command), options));

  changeOptions(sub("rename", "move a project and its history to a new key", "rename acme/app acme/shop"))
    .argument("<from>", "the project's key")
    .argument("<to>", "a key that has no notes")
    .action((from, to, options) => rename(configOf(command), from, to, options));

  changeOptions(sub("remove", "remove a project and its history", "remove acme/app --dry-run"))
    .argument("<project>", "the project's key")
    .action((projectKey, options) => remove(configOf(command), projectKey, options));

  changeOptions(
    sub("restore", "bring back one project's notes from a snapshot", "restore acme/app snapshot.db"),
  )
    .argument("<project>", "the project's key")
    .argument("<file>", "the snapshot")
    .action((projectKey, file, options) => restore(configOf(command), projectKey, file, options));

  changeOptions(sub("reopen", "let a renamed or removed key be used again, empty", "reopen acme/app"))
    .argument("<project>", "the old key")
    .action((projectKey, options) => reopenKey(configOf(command), projectKey, options));
}

async function list(config: Config, { json }: { json?: boolean }): Promise<void> {
  requireDatabase(config);
  const { projects, retired } = await readDatabase(config.dbPath, (db) => ({
    projects: projectKeys(db).map((key) => projectStats(db, key)),
    retired: retiredProjects(db),
  }));
  if (json) return printJson({ projects, retired });
  printTable(
    ["PROJECT", "NOTES", "DELETED", "CHANGED", "STATE"],
    [
      ...projects.map(({ projectKey, fileCount, deletedCount, lastUpdatedAt }) => [
        ...[projectKey, `${fileCount}`, `${deletedCount}`, shortTime(lastUpdatedAt)],
        "in use",
      ]),
      ...retired.map(({ projectKey, renamedTo, retiredAt }) => [
        ...[projectKey, "-", "-", shortTime(retiredAt)],
        renamedTo === undefined ? "removed" : `renamed to ${renamedTo}`,
      ]),
    ],
    "There are no projects yet.",
  );
}
