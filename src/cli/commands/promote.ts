import { type Command, Option } from "commander";
import { DESTINATIONS, type Destination, type Move, promoteNote } from "../../client/workspace/promote.js";
import { isAboutUser } from "../../merge/summary.js";
import { TEAM_FOLDER } from "../../protocol/people.js";
import { examples } from "../options.js";
import { endSync } from "../report.js";
import { type TargetOptions, targetOptions, useWorkspace } from "../target.js";
import { confirm, printJson, say } from "../terminal.js";

type Options = TargetOptions & { to: Destination };

const WHO_GETS_IT: Record<Destination, string> = {
  global: "Other projects get it when their next session starts.",
  machine: "Other projects get it when their next session starts.",
  team: "Your teammates get it when their next session starts.",
  project: "Only this project has it from each session's next start.",
};

export function define(command: Command): void {
  targetOptions(
    examples(
      command,
      "recall promote prefers-tabs.md",
      "recall promote deploy.md --to team",
      "recall promote global/prefers-tabs.md --to project",
    ),
  )
    .description(
      "Moves a note, with its index line, to global/ (for all your projects), machine/ (for all projects on this " +
        "machine), team-notes/ (for everyone on this project's team) or back to the project. The old one is deleted " +
        "only once the server has the new one.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .addOption(
      new Option("--to <folder>", "where it goes").choices(Object.keys(DESTINATIONS)).default("global"),
    )
    .option("-y, --yes", "do not ask")
    .option("--json", "print JSON")
    .action(promote);
}

async function promote(file: string, options: Options): Promise<void> {
  const workspace = await useWorkspace(options);
  const { from, to, report } = await promoteNote(workspace, file, options.to, (move) =>
    approve(move, options),
  );
  if (options.json) printJson({ from: from.path, to: to.path, project_key: to.projectKey });
  else say(`Moved ${from.path} to ${to.path}. ${WHO_GETS_IT[options.to]}`);
  await endSync(workspace, report, options);
}

async function approve({ from, to, text }: Move, options: Options): Promise<void> {
  if (to.folder.name === TEAM_FOLDER && isAboutUser(text))
    await confirm(
      `${from.path} is about you (its type is user). Share it with the whole team, for good?`,
      options,
    );
  if (from.folder.name === TEAM_FOLDER)
    await confirm(`Take ${from.path} away from the whole team? Its history stays with them.`, options);
}
