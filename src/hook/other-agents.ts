// Claude Code is not the only program that runs the hook.
import { GUIDANCE, SERVER_NAME } from "../agents/guidance.js";
import { FOLDER_KINDS } from "../client/folder-kinds.js";
import { type Folder, shownPath } from "../client/home/state-file.js";
import { INDEX, type Workspace } from "../client/workspace/workspace.js";
import { fitSections, indexLinesOf, type Section } from "./context.js";

/** As much as Claude Code loads of an index. Codex's hook is registered with a limit above this. */
const MAX_INDEX_CHARACTERS = 25_000;

/**
 * `other:NAME` is an agent that `recall init --agent` has set up. Cursor runs Claude Code's hooks unasked. No variable tells
 * them apart, since an agent inherits those of the terminal or the agent that started it.
 */
export function callerOf(payload: unknown, args = process.argv): "claude" | "cursor" | `other:${string}` {
  if (args.includes("--agent")) return `other:${args[args.indexOf("--agent") + 1]}`;
  return Object.hasOwn(Object(payload), "cursor_version") ? "cursor" : "claude";
}

/** The start of a session for an agent that loads no index by itself, and reaches the notes only through the tools. */
export function contextForTools({ folders }: Workspace): string {
  const indexes = fitSections(
    folders.filter(({ isOutside }) => !isOutside).map(sectionOf),
    MAX_INDEX_CHARACTERS,
  );
  return [`From the MCP server "${SERVER_NAME}", whose tools are named here:\n${GUIDANCE}`, indexes]
    .join("\n\n")
    .trim();
}

function sectionOf(folder: Folder): Section {
  const { name } = folder;
  const { purpose = "this project", caution } = name ? FOLDER_KINDS[name] : {};
  const prefix = name && `Put ${name}/ before each of these paths.`;
  return {
    heading: [`Memory for ${purpose}.`, caution, prefix].filter(Boolean).join(" "),
    lines: indexLinesOf(folder),
    rest: `(Call read_note with ${shownPath(folder, INDEX)} for the rest.)`,
  };
}
