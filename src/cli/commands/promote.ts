import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Command, Option } from "commander";
import writeFileAtomic from "write-file-atomic";
import { indexLineFor, withIndexLine, withoutIndexLine } from "../../claude/index-edits.js";
import { type Memory, SHARED_FOLDERS, type SharedFolder } from "../../client/memory.js";
import { diskOf } from "../../client/pending.js";
import { type Server, withServer } from "../../client/server.js";
import { shownPath } from "../../client/state-file.js";
import { syncMemory } from "../../client/sync-memory.js";
import { syncTarget } from "../../client/sync-target.js";
import { sha256 } from "../../protocol/sha256.js";
import { INDEX, isNotePath } from "../../sync/note-names.js";
import { findNote, type Note, textOf } from "../note-path.js";
import { examples } from "../options.js";
import { printJson, say } from "../output.js";
import { flagsFor, printWarnings } from "../sync-summary.js";
import { resolveMemory, type TargetOptions, targetOptions } from "../target.js";

interface Options extends TargetOptions {
  to: SharedFolder;
  json?: boolean;
}

export function define(command: Command): void {
  targetOptions(examples(command, "recall promote prefers-tabs.md", "recall promote paths.md --to machine"))
    .description(
      "Moves a note, with its index line, to global/ (for all your projects) or machine/ (for all projects on " +
        "this machine). The old one is deleted only once the server has the new one.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .addOption(new Option("--to <folder>", "where it goes").choices(SHARED_FOLDERS).default("global"))
    .option("--json", "print JSON")
    .action(promote);
}

async function promote(file: string, options: Options): Promise<void> {
  const memory = await resolveMemory(options);
  const from = findNote(memory, file);
  if (from.filePath === INDEX) throw new Error(`${INDEX} is the index; promote the notes that it lists`);
  if (!isNotePath(from.filePath)) throw new Error(`${from.path} is not a note; give a .md file`);
  const to = findNote(memory, join(memory.project.dir, options.to, from.filePath));
  if (to.target === from.target) throw new Error(`${from.path} is in ${options.to}/ already`);

  const report = await withServer(memory.env, async (server) => {
    await syncTarget(memory.env, server, to.target);
    const { skipped } = await syncTarget(memory.env, server, from.target);
    const reason = skipped.find(({ path }) => path === from.filePath)?.reason;
    if (reason) throw new Error(`${from.path} was not promoted: ${reason}`);

    const text = textOf(memory, from);
    await create(server, memory, to, text);
    const line = indexLineFor(indexBeside(memory, from), from.filePath, text);
    editIndex(memory, to, (index) => withIndexLine(index, to.filePath, line));
    await syncTarget(memory.env, server, to.target);

    await remove(server, from, to, text);
    editIndex(memory, from, (index) => withoutIndexLine(index, from.filePath));
    return syncMemory(server, memory);
  });

  if (options.json) printJson({ from: from.path, to: to.path, projectKey: to.target.projectKey });
  else say(`Moved ${from.path} to ${to.path}. Other projects get it when their next session starts.`);
  printWarnings(report, flagsFor(options));
}

/** Returns once the server has the text under its new name. Running it again after a failure does no harm. */
async function create(server: Server, memory: Memory, to: Note, text: string): Promise<void> {
  const disk = diskOf(memory.env, to.target);
  const present = disk.read(to.filePath)?.toString();
  if (present !== undefined && present !== text)
    throw new Error(`${to.path} exists, with another text; rename one of the two, or join them by hand`);

  write(to, text);
  const { skipped } = await syncTarget(memory.env, server, to.target, { sendOnly: true });
  const reason = skipped.find(({ path }) => path === to.filePath)?.reason;
  if (!reason) return;
  disk.remove(to.filePath);
  throw new Error(`the note was not promoted, and stays where it was: ${reason}`);
}

/** On the server and with a base, so that the delete loses to any edit, and no guard takes it for an accident. */
async function remove({ client, sourceEnv }: Server, from: Note, to: Note, text: string): Promise<void> {
  const { declined } = await client.sync.push({
    ...{ projectKey: from.target.projectKey, filePath: from.filePath, sourceEnv },
    deleted: true,
    baseSha256: sha256(text),
  });
  if (declined) {
    throw new Error(
      `${to.path} was made, but another machine has just edited ${from.path}; sync, compare the two and delete one`,
    );
  }
}

const indexOf = ({ target }: Note): Note => ({ target, filePath: INDEX, path: shownPath(target, INDEX) });

function indexBeside(memory: Memory, note: Note): string {
  return diskOf(memory.env, note.target).read(INDEX) ? textOf(memory, indexOf(note)) : "";
}

function editIndex(memory: Memory, beside: Note, change: (index: string) => string): void {
  const index = indexBeside(memory, beside);
  if (change(index) !== index) write(indexOf(beside), change(index));
}

function write({ target, filePath }: Note, text: string): void {
  const path = join(target.dir, filePath);
  mkdirSync(dirname(path), { recursive: true });
  writeFileAtomic.sync(path, text);
}
