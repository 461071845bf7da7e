import { changed, type MergeInput, type MergeResult, splitLines } from "../lines.js";

const TITLE = /^\n*# [^\n]*\n+/;

/**
 * A note's only top heading is about all of it. If one side gives the note such a title, or takes it away, no line has
 * moved to another section, so the title is set aside while `mergeRest` merges what is below it.
 */
export function aroundTitle(
  input: MergeInput,
  mergeRest: (input: MergeInput) => MergeResult | undefined,
): MergeResult | undefined {
  const [base, stored, incoming] = [
    cutTitle(input.base ?? ""),
    cutTitle(input.stored),
    cutTitle(input.incoming),
  ];
  const [titled, bare] = stored.title ? [stored, incoming] : [incoming, stored];
  const isOneSided = titled.title !== "" && bare.title === "" && [titled.title, ""].includes(base.title);
  if (!isOneSided || [base, stored, incoming].some(({ rest }) => /^# /m.test(rest))) return mergeRest(input);
  // Without a line in common, it heads a section of its own.
  const lines = new Set(splitLines(titled.rest));
  if (!splitLines(bare.rest).some((line) => line !== "" && lines.has(line))) return mergeRest(input);

  const merged = mergeRest({ base: base.rest, stored: stored.rest, incoming: incoming.rest });
  return merged && { ...merged, content: changed(base.title, stored.title, incoming.title) + merged.content };
}

function cutTitle(text: string) {
  const [title = ""] = TITLE.exec(text) ?? [];
  return { title, rest: text.slice(title.length) };
}
