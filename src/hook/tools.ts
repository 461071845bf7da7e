// Which notes a call of Claude Code's tools may change, and so claims for its session.
import { basename, resolve } from "node:path";
import type { Folder } from "../client/home/state-file.js";
import { closeClaim, closeClaimsOf, openClaim, type ToolCall } from "../client/workspace/credit.js";
import type { Workspace } from "../client/workspace/workspace.js";
import { isInside, pathInside, placeOf } from "../platform/files.js";
import type { HookEvent } from "./event.js";

/** The end of a note's name in a command, from after the last character that a shell could read another way. */
const NAME_ENDING = /(?<![\p{L}\p{M}\p{N}_$-])(?:\$\w+|(?<word>\/?[\p{L}\p{M}\p{N}_-]*))\.md/gu;
/** Before a tool, after it, and once no tool of the session can be at work any more. */
const STEPS = {
  PreToolUse: "open",
  PostToolUse: "close",
  Stop: "end",
  SessionEnd: "end",
  UserPromptSubmit: "end",
};

/** Keeps the session's claims in step with an event. */
export async function trackClaims({ event, sessionId: session, tool }: HookEvent, workspace: Workspace) {
  const [{ env, folders }, step] = [workspace, STEPS[event as keyof typeof STEPS]];
  for (const folder of session && step ? folders : []) {
    if (step === "end") await closeClaimsOf(env, folder, session);
    const endings = tool ? endingsIn(folder, tool, workspace) : [];
    if (!tool || endings.length === 0) continue;
    const call: ToolCall = { folder, session, endings, tool: tool.id };
    if (step === "open") await openClaim(env, call);
    // A command may only have read the notes that it names.
    else await closeClaim(env, call, tool.file !== undefined);
  }
}

function endingsIn(
  folder: Folder,
  { cwd, file, command = "" }: NonNullable<HookEvent["tool"]>,
  { dir }: Workspace,
) {
  if (file) {
    const path = pathInside(placeOf(folder.dir), placeOf(resolve(cwd, file)));
    return path ? [`/${path.normalize("NFC")}`] : [];
  }
  const root = folder.isOutside ? folder.dir : dir;
  if (!command.includes(basename(root)) && !isInside(root, cwd)) return [];
  const names = [...command.normalize("NFC").matchAll(NAME_ENDING)];
  return [...new Set(names.map(({ groups }) => `${groups?.word ?? ""}.md`))];
}
