// Which session is calling, and what it has been shown.
import { randomUUID } from "node:crypto";
import { plainText } from "../agents/claude/note-format.js";
import { sessionIn } from "../client/workspace/credit.js";
import type { LocalNote } from "../client/workspace/workspace.js";
import { isSessionId } from "../protocol/names.js";
import { sha256 } from "../protocol/sha256.js";
import type { Call } from "./call.js";

/** For an agent that names no session. Each of its runs starts a server of its own. */
const OWN_SESSION = randomUUID();

/** Codex names its session in each call. Claude Code has a variable, which any agent that it starts inherits. */
export function sessionOf(inCall: unknown, client: string | undefined): string {
  const named = [
    inCall,
    client === "claude-code" && process.env.CLAUDE_CODE_SESSION_ID,
    sessionIn(process.env),
  ];
  return (
    named.find((id): id is string => typeof id === "string" && id !== "" && isSessionId(id)) ?? OWN_SESSION
  );
}

/** How much of each note each session knows. A model may replace only a text that it knows the whole of. */
const seen = new Map<string, { sha256: string; upTo: number }>();

const keyOf = ({ session }: Call, { projectKey, filePath }: LocalNote) =>
  JSON.stringify([session, projectKey, filePath]);

/** Records that the model has the characters from `start` to `end`. A gap before them leaves them uncounted. */
export function markSeen(call: Call, note: LocalNote, text: string, start = 0, end = Infinity): void {
  const [before, hash] = [seen.get(keyOf(call, note)), sha256(plainText(text))];
  const upTo = before?.sha256 === hash ? before.upTo : 0;
  seen.set(keyOf(call, note), { sha256: hash, upTo: start <= upTo ? Math.max(upTo, end) : upTo });
}

/** `earlier` means that the note has changed since the model saw it. */
export function howSeen(call: Call, note: LocalNote, text: string): "whole" | "earlier" | "unread" {
  const [last, plain] = [seen.get(keyOf(call, note)), plainText(text)];
  if (last && last.sha256 !== sha256(plain)) return "earlier";
  return last && last.upTo >= plain.length ? "whole" : "unread";
}
