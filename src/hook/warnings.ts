// What a hook tells the person of a Workspace's problems.
import { explain, ofKind, type Problem } from "../client/problems.js";
import { markTold } from "../client/workspace/status.js";
import type { Workspace } from "../client/workspace/workspace.js";
import { someOf } from "../platform/text.js";

/** For a lock, once the answer has been given. */
const MARK_TOLD_MS = 250;
/** The skipped notes and the clashes that one line explains. The others are only named. */
const MAX_EXPLAINED = 3;

/** A hook sends what is waiting, and a session's start brings back what is missing, so neither is news by itself. */
export const toTell = (problems: Problem[]) =>
  problems.filter(({ kind }) => kind !== "waiting" && kind !== "missing");

export const markAsTold = (workspace: Workspace, problems: Problem[]) =>
  markTold(workspace, toTell(problems), MARK_TOLD_MS);

/** A hook has one line. What it leaves unexplained is only of the kinds that `recall status` goes on showing. */
export function inBrief(problems: Problem[]): string[] {
  const others = (["skipped", "clash"] as const).flatMap((kind) =>
    ofKind(problems, kind).slice(MAX_EXPLAINED),
  );
  const isLeftOut = new Set<Problem>(others);
  const lines = problems.filter((problem) => !isLeftOut.has(problem)).map((problem) => explain(problem));
  const paths = others.map(({ path }) => path);
  return paths.length > 0 ? [...lines, `${someOf(paths)} need you too; 'recall status' says why`] : lines;
}
