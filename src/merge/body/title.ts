import { markClash } from "../clash.js";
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
  const areRivals = !input.base && bare.title !== "" && titled.title.trim() !== bare.title.trim();
  if (!(isOneSided || areRivals) || [base, stored, incoming].some(({ rest }) => /^# /m.test(rest)))
    return mergeRest(input);

  const merged = mergeRest({ base: base.rest, stored: stored.rest, incoming: incoming.rest });
  if (areRivals) {
    // Two titles head two sections, unless that would state two versions of a line as two facts.
    const apart = mergeRest(input);
    if (!merged?.clashes || apart?.clashes) return apart;
    const titles = markClash(`${stored.title.trim()}\n`, `${incoming.title.trim()}\n`);
    const gap = stored.title.endsWith("\n\n") ? "\n" : "";
    return { content: titles + gap + merged.content, clashes: merged.clashes + 1 };
  }
  // With no line in common, nor two versions of one, it heads a section of its own.
  const lines = new Set(splitLines(titled.rest));
  if (!merged?.clashes && !splitLines(bare.rest).some((line) => line !== "" && lines.has(line)))
    return mergeRest(input);
  return merged && { ...merged, content: changed(base.title, stored.title, incoming.title) + merged.content };
}

function cutTitle(text: string) {
  const [title = ""] = TITLE.exec(text) ?? [];
  return { title, rest: text.slice(title.length) };
}
