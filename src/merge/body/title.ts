import { findClashes, markClash, withoutMarkers } from "../clash.js";
import { changed, type MergeInput, type MergeResult, splitLines } from "../lines.js";
import { nameOtherPlaces } from "../words/versions.js";

const HEADING = String.raw`(?:# [^\n]*|[^\n]+\n={2,})\n`;
const MARKER = String.raw`\[recall-clash: [^\n]*\n`;

/** A title, or clashes of titles, with the blank lines around it. */
const TITLE = new RegExp(
  String.raw`^\n*(?:(?:${MARKER}(?:${HEADING})?${MARKER}${HEADING}${MARKER}){1,16}|${HEADING})\n*`,
);
const TOP_HEADING = /^(?:# |={2,}$)/m;

/**
 * A note's only top heading is about all of it. If one side gives the note such a title, or takes it away, no line has
 * moved to another section, so the title is set aside while `mergeRest` merges what is below it. So are the two titles
 * of copies with no base.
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
  if (!(isOneSided || areRivals) || [base, stored, incoming].some(({ rest }) => TOP_HEADING.test(rest)))
    return mergeRest(input);

  // A side that has no line in common with the other wrote its title over a new text, in place of the base's.
  const lines = new Set(input.base ? splitLines(titled.rest) : []);
  if (input.base && !splitLines(bare.rest).some((line) => line !== "" && lines.has(line)))
    return mergeRest(input);

  const merged = mergeRest({ base: base.rest, stored: stored.rest, incoming: incoming.rest });
  if (!merged) return undefined;
  if (!areRivals)
    return { ...merged, content: changed(base.title, stored.title, incoming.title) + merged.content };
  if (findClashes(stored.title).length > 0) return underTitles(stored.title, incoming.title, merged);
  if (findClashes(incoming.title).length > 0) return underTitles(incoming.title, stored.title, merged);
  // Two titles head two sections, unless that would state two versions of a line as two facts.
  const apart = mergeRest(input);
  const areOneNote = merged.clashes > 0 && !apart?.clashes && !nameOtherPlaces(stored.title, incoming.title);
  return areOneNote ? underTitles(stored.title, incoming.title, merged) : apart;
}

/** Puts a clash of two titles above a merged text. The stored one may be a clash already. */
function underTitles(stored: string, incoming: string, { content, clashes }: MergeResult): MergeResult {
  const [first, second] = [`${stored.trim()}\n`, `${withoutMarkers(incoming).trim()}\n`];
  if (`\n${withoutMarkers(first)}`.includes(`\n${second}`)) return { content: stored + content, clashes };
  const titles = findClashes(first).length > 0 ? first + markClash("", second) : markClash(first, second);
  return { content: titles + (stored.endsWith("\n\n") ? "\n" : "") + content, clashes: clashes + 1 };
}

function cutTitle(text: string) {
  const [title = ""] = TITLE.exec(text) ?? [];
  return { title, rest: text.slice(title.length) };
}
