import type { Command } from "commander";
import { structuredPatch } from "diff";
import { diskOf } from "../../client/pending.js";
import { withServer } from "../../client/server.js";
import type { Target } from "../../client/state-file.js";
import { SECOND_MS } from "../../platform/clock.js";
import type { RecallClient } from "../../sdk/client.js";
import { findNote } from "../note-path.js";
import { examples, positiveInteger } from "../options.js";
import { note, printJson, say } from "../output.js";
import { resolveMemory, type TargetOptions, targetOptions } from "../target.js";

const MAX_DIFF_MS = 5 * SECOND_MS;

interface Side {
  label: string;
  text: string;
}

export function define(command: Command): void {
  targetOptions(examples(command, "recall diff MEMORY.md", "recall diff MEMORY.md 12 15"))
    .description(
      "Shows how the note on this disk differs from the server's or, if it does not, the note's last change. " +
        "'recall log' lists the versions.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .argument("[from]", "a version to compare with instead", positiveInteger)
    .argument("[to]", "a second version, in place of the server's current one", positiveInteger)
    .option("--json", "print JSON")
    .action(diff);
}

async function diff(
  file: string,
  from: number | undefined,
  to: number | undefined,
  options: TargetOptions & { json?: boolean },
): Promise<void> {
  const memory = await resolveMemory(options);
  const { target, filePath } = findNote(memory, file);
  const [before, after] = await withServer(memory.env, ({ client }) =>
    sides(client, target, filePath, from, to),
  );
  const patch = structuredPatch("", "", before.text, after.text, "", "", {
    context: 3,
    timeout: MAX_DIFF_MS,
  });
  if (!patch)
    throw new Error("these versions differ too much to compare; read them with the SDK or the admin page");

  if (options.json) return printJson({ filePath, from: before.label, to: after.label, hunks: patch.hunks });
  if (patch.hunks.length === 0) return note(`${before.label} and ${after.label} are the same`);
  say(`--- ${filePath} (${before.label})`, "bold");
  say(`+++ ${filePath} (${after.label})`, "bold");
  for (const { oldStart, oldLines, newStart, newLines, lines } of patch.hunks) {
    say(`@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`, "cyan");
    for (const line of lines) {
      say(line.replace(/\r$/, ""), line[0] === "+" ? "green" : line[0] === "-" ? "red" : undefined);
    }
  }
}

async function sides(
  { sync }: RecallClient,
  target: Target,
  filePath: string,
  from: number | undefined,
  to: number | undefined,
): Promise<[Side, Side]> {
  const { projectKey } = target;
  async function read(versionId: bigint | undefined): Promise<Side> {
    if (versionId === undefined) return { label: "nothing", text: "" };
    const { version, content = "" } = await sync.getVersion({ projectKey, versionId });
    if (version?.filePath !== filePath) {
      throw new Error(
        `version ${versionId} is not one of ${filePath}; 'recall log FILE' lists those that are`,
      );
    }
    return {
      label: `version ${versionId}, ${version.kind} from ${version.sourceEnv || "unknown"}`,
      text: content,
    };
  }

  const { versions } = await sync.listVersions({ projectKey, filePath });
  const [current, ...earlier] = versions.filter(({ kind }) => kind !== "sent");
  if (from) return [await read(BigInt(from)), await read(to ? BigInt(to) : current?.id)];

  const local = diskOf(process.env, target).read(filePath)?.toString();
  if (!current && local === undefined) throw new Error(`there is no ${filePath}, here or on the server`);
  const server = await read(current?.id);
  if (local !== undefined && local !== server.text) return [server, { label: "this disk", text: local }];
  return [await read(earlier.find(({ sha256 }) => sha256 !== current?.sha256)?.id), server];
}
