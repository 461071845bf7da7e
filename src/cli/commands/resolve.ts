import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { type Command, Option } from "commander";
import type { ClashAuthors } from "../../../gen/recall/v1/file_pb.js";
import { authorsOfClashes } from "../../client/workspace/clashes.js";
import { withOwnKey } from "../../client/workspace/pairing.js";
import { syncWorkspace } from "../../client/workspace/sync.js";
import {
  findNote,
  type LocalNote,
  readText,
  requireText,
  type Workspace,
  writeText,
} from "../../client/workspace/workspace.js";
import { findClashes, hasClash, keepBoth, resolveClashes } from "../../merge/clash.js";
import { count } from "../../platform/text.js";
import { isPassing } from "../../sdk/recall-error.js";
import { examples } from "../options.js";
import { endSync, printChanges, sendEdit } from "../report.js";
import { findWorkspace, type TargetOptions, targetOptions } from "../target.js";
import { ask, say, note as tell } from "../terminal.js";

const SIDES = ["first", "second", "both"] as const;
type Side = (typeof SIDES)[number];

interface Options extends TargetOptions {
  keep?: Side;
  edit?: boolean;
}

const ANSWERS: Record<string, Side | "edit"> = { 1: "first", 2: "second", b: "both", e: "edit" };

export function define(command: Command): void {
  targetOptions(examples(command, "recall resolve deploy.md", "recall resolve deploy.md --keep second"))
    .description(
      "Settles the clashes in a note, and syncs. It shows the two texts of each, with their machines and " +
        "times, and asks which to keep. What is not kept stays in the note's history.",
    )
    .argument("<file>", "the note, as a path in the directory")
    .addOption(
      new Option(
        "--keep <side>",
        "keep this text of every clash, or both; the first reached the server first",
      ).choices(SIDES),
    )
    .addOption(new Option("--edit", "open the note in $VISUAL or $EDITOR").conflicts("keep"))
    .action(resolve);
}

async function resolve(file: string, options: Options): Promise<void> {
  const workspace = withOwnKey(findWorkspace(options));
  const note = findNote(workspace, file);
  // Hooks only send, so the clash may not have reached this disk yet, and a worker may have settled one that has.
  const report = await syncWorkspace(workspace).catch((error) =>
    isPassing(error) && hasClash(readText(workspace, note) ?? "") ? undefined : Promise.reject(error),
  );
  if (report) printChanges(report.changes);
  const text = requireText(workspace, note);
  const clashes = findClashes(text).length;
  if (clashes === 0) {
    say(`${note.path} holds no clash.`);
    return report && endSync(workspace, report, options);
  }

  if (note.folder.readOnly)
    throw new Error(
      `${note.path} cannot be settled on this machine, which may not write there; ask a teammate to`,
    );

  let sides: Side[] = options.keep ? Array(clashes).fill(options.keep) : [];
  if (!options.keep && !options.edit) {
    // A clash can be settled without its authors, as when the server is away or has never had the note.
    const authors = report ? await authorsOfClashes(workspace, note, text).catch(() => []) : [];
    sides = await askSides(text, authors);
  }
  await keep(workspace, note, text, sides);
  if (sides.length < clashes) edit(join(note.folder.dir, note.filePath));

  const settled = requireText(workspace, note);
  const left = findClashes(settled).length;
  if (left > 0)
    throw new Error(`${note.path} still holds ${count(left, "clash")}; remove the recall-clash markers too`);
  say(`Settled ${note.path}.`);
  await sendEdit(workspace, options);
  if (readText(workspace, note) !== settled)
    throw new Error(
      `${note.path} was also changed elsewhere just now, and the two were merged; read it again`,
    );
}

/** One side for each clash, up to the one at which the editor is asked for. */
async function askSides(text: string, authors: (ClashAuthors | undefined)[]): Promise<Side[]> {
  const clashes = findClashes(text);
  const sides: Side[] = [];
  for (const [index, clash] of clashes.entries()) {
    tell(`Clash ${index + 1} of ${clashes.length}`);
    for (const [at, side] of (["stored", "incoming"] as const).entries()) {
      tell(`  From ${describeAuthor(authors[index]?.[side])} [${at + 1}]`);
      for (const line of (clash[side].trimEnd() || "(nothing)").split(/\r\n?|\n/)) tell(`    ${line}`);
    }
    let answer: Side | "edit" | undefined;
    while (!answer) {
      const typed = await ask(
        "Keep 1 or 2, b for both, or e to edit?",
        "add --keep first, --keep second, --keep both or --edit",
      );
      if (typed === "") throw new Error("cancelled; the note keeps both texts");
      answer = Object.hasOwn(ANSWERS, typed) ? ANSWERS[typed] : undefined;
    }
    if (answer === "edit") break;
    sides.push(answer);
  }
  return sides;
}

function describeAuthor(author: ClashAuthors["stored"]): string {
  if (!author?.createdAt) return "an unknown writer";
  return `${author.sourceEnv || "an unnamed writer"}, ${author.createdAt.replace(/\.\d+Z$/, "Z")}`;
}

async function keep(workspace: Workspace, note: LocalNote, text: string, sides: Side[]): Promise<void> {
  if (sides.length === 0) return;
  if (requireText(workspace, note) !== text) throw new Error(`${note.path} has just changed; run this again`);
  const settled = resolveClashes(text, (clash, at) => {
    const side = sides[at];
    return side === "both" ? keepBoth(text, clash) : side && clash[side === "first" ? "stored" : "incoming"];
  });
  await writeText(note, settled);
}

function edit(path: string): void {
  const isWindows = process.platform === "win32";
  const editor = process.env.VISUAL || process.env.EDITOR || (isWindows ? "notepad" : "vi");
  // The editor is a command line, and the path must not become part of one.
  const command = `${editor} ${isWindows ? '"%RECALL_NOTE%"' : '"$RECALL_NOTE"'}`;
  const env = { ...process.env, RECALL_NOTE: path };
  const { status } = spawnSync(command, { shell: true, stdio: "inherit", env });
  if (status !== 0) throw new Error(`the editor (${editor}) failed; set EDITOR, or edit ${path} yourself`);
}
