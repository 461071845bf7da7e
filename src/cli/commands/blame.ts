import type { Command } from "commander";
import type { BlameResponse_Line as Line } from "../../../gen/recall/v1/sync_service_pb.js";
import { blameNote } from "../../client/workspace/sessions.js";
import { findNote, readText } from "../../client/workspace/workspace.js";
import { OWNER, writerIn } from "../../protocol/people.js";
import { sha256 } from "../../protocol/sha256.js";
import { examples, positiveInteger } from "../options.js";
import { findTarget, type TargetOptions, targetOptions } from "../target.js";
import { printJson, printTable, shortTime, warn } from "../terminal.js";

const COLUMNS: Record<string, (line: Line) => string> = {
  LINE: ({ number }) => `${number}`,
  TIME: ({ createdAt }) => shortTime(createdAt),
  PERSON: ({ person, versionId }) => person || (versionId ? OWNER : ""),
  FROM: ({ sourceEnv }) => sourceEnv,
  SESSION: ({ session }) => session || "-",
  TEXT: ({ text }) => text,
};

export function define(command: Command): void {
  targetOptions(examples(command, "recall blame MEMORY.md", "recall blame MEMORY.md 12"))
    .description(
      "Shows when each line of a note was written, on which machine and in which session. It passes through merges, " +
        "moves, renames and restores to whoever wrote the words. An edit by hand has no session.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .argument("[version]", "from 'recall log FILE' (default: the server's current one)", positiveInteger)
    .option("--json", "print JSON")
    .action(blame);
}

async function blame(file: string, versionId: number | undefined, options: TargetOptions): Promise<void> {
  const target = findTarget(options);
  const note = findNote(target, file);
  const { lines, version } = await blameNote(target, note, versionId);
  if (options.json) printJson({ lines: lines.map(lineJson) });
  else {
    const hasPeople = lines.some((line) => writerIn(note.projectKey, line));
    const columns = Object.entries(COLUMNS).filter(([name]) => name !== "PERSON" || hasPeople);
    printTable(
      columns.map(([name]) => name),
      lines.map((line) => columns.map(([, cell]) => cell(line))),
      `${note.path} is empty.`,
    );
  }
  const local = versionId ? undefined : readText(target, note);
  if (local !== undefined && sha256(local) !== version?.sha256)
    warn(`this is the server's ${note.path}, and the one here differs; 'recall sync' brings them together`);
}

function lineJson({ number, text, session, sourceEnv, createdAt, versionId, person }: Line) {
  return {
    number,
    text,
    session,
    source_env: sourceEnv,
    created_at: createdAt,
    version_id: versionId,
    person: person || undefined,
  };
}
