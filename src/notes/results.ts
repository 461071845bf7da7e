import { type Clash, findClashes } from "../merge/index.js";
import { hidesNegation, isSameField, lengthHolding } from "../protocol/clash-answer.js";

/** For each clash of the flagged text, in order, what replaces it. One that stays flagged has undefined. */
export type Answers = (string | undefined)[];

export type Reading = { kind: "sound"; answers: Answers } | { kind: "unsound"; why: string };

const CHANGES_OUTSIDE = unsound("the result changes the note outside its clashes");

/**
 * Finds what a worker's result puts in place of each clash of `flagged`. A result is sound only if all the text
 * between the clashes is there byte for byte, and each answer has the words of both versions. So whatever a worker
 * sends, it cannot take an accepted line out of a note. Nor may an answer hold a line that has gone since `base`.
 */
export function readResult(flagged: string, result: string, base = ""): Reading {
  const kept = new Set(statementsIn(flagged));
  const removed = new Set(statementsIn(base).filter((line) => !kept.has(line)));
  const clashes = findClashes(flagged);
  const opening = flagged.slice(0, clashes[0]?.start);
  if (!result.startsWith(opening)) return CHANGES_OUTSIDE;

  const answers: Answers = [];
  let rest = result.slice(opening.length);
  for (const [index, clash] of clashes.entries()) {
    const passage = flagged.slice(clash.start, clash.end);
    const following = flagged.slice(clash.end, clashes[index + 1]?.start);
    const shortest = rest.startsWith(passage) ? passage.length : lengthHolding(rest, clash);
    if (shortest === undefined) return unsound("the result drops or reorders words of a clash");

    const end =
      index === clashes.length - 1 ? rest.length - following.length : endOfAnswer(rest, following, shortest);
    const answer = rest.slice(0, end);
    const isWholeLines = answer.endsWith("\n") || following === "";
    if (end < shortest || !isWholeLines || !rest.startsWith(following, end)) return CHANGES_OUTSIDE;
    if (answer !== passage && !isWellFormed(answer, clash, passage)) {
      return unsound("the result leaves a stray clash marker, or a broken field in the frontmatter");
    }
    if (hidesNegation(answer, clash)) return unsound("the result joins versions of which one is negated");
    if (statementsIn(answer).some((line) => removed.has(line)))
      return unsound("the result brings back a line that was removed");
    answers.push(answer === passage ? undefined : answer);
    rest = rest.slice(end + following.length);
  }
  return rest === "" ? { kind: "sound", answers } : CHANGES_OUTSIDE;
}

const statementsIn = (text: string) =>
  text.split(/[\r\n]/).flatMap((line) => (/[\p{L}\p{N}]/u.test(line) ? line.trim() : []));

/** An answer may go on after its last required word, up to the first line at which the following text starts. */
function endOfAnswer(rest: string, following: string, shortest: number): number {
  return rest.indexOf(`\n${following}`, shortest - 1) + 1;
}

function isWellFormed(answer: string, clash: Clash, passage: string): boolean {
  const mentions = (text: string) => text.split("recall-clash").length;
  if (mentions(answer) > mentions(clash.stored + clash.incoming)) return false;
  return passage.startsWith("[recall-clash") || isSameField(answer, clash);
}

function unsound(why: string): Reading {
  return { kind: "unsound", why };
}
