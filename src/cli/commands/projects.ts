import type { Command } from "commander";
import { listProjects } from "../../client/workspace/export/export.js";
import { type CommonOptions, examples } from "../options.js";
import { printJson, printTable, shortTime } from "../terminal.js";

export function define(command: Command): void {
  examples(command, "recall projects")
    .description("Lists the projects on the server that this machine may read. It works from any directory.")
    .option("--json", "print JSON")
    .action(projects);
}

async function projects({ json }: CommonOptions): Promise<void> {
  const projects = (await listProjects(process.env)).map(
    ({ projectKey, fileCount, deletedCount, clashCount, lastUpdatedAt, sources }) => ({
      ...{ projectKey, fileCount, deletedCount, clashCount, lastUpdatedAt, sources },
    }),
  );
  if (json) return printJson({ projects });
  printTable(
    ["PROJECT", "NOTES", "CLASHES", "CHANGED"],
    projects.map(({ projectKey, fileCount, clashCount, lastUpdatedAt }) => [
      ...[projectKey, `${fileCount}`, `${clashCount}`, shortTime(lastUpdatedAt)],
    ]),
    "The server has no projects yet; 'recall sync --all' sends this machine's notes.",
  );
}
