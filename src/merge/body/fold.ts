import { createIds, type MergeInput, type MergeResult } from "../lines.js";
import { groupBy } from "../match.js";

const BEFORE_HEADING = /^(?=#{1,6} )/m;

/** A line that can change how later sections are read: a fence, a tag, an underline or a clash marker. */
const FAR_REACHING =
  /^[ \t>]{0,64}(?:(?:[-*+]|\d{1,9}[.)]) +)?(?:```|~~~|<|[-=]+[ \t]*$|\[recall-clash)|-->/m;

/** A shorter passage is not worth setting aside. */
const MIN_FOLDED_CHARS = 200;

/**
 * Most sections of a long note are the same in all three versions, and reading them would be most of the work. So each
 * is folded to its heading and one numbered line while `mergeFolded` runs. A clash could hold such a line, and would then
 * repeat the section, so only a clean result is returned.
 */
export function withoutUntouched(
  input: MergeInput,
  mergeFolded: (input: MergeInput) => MergeResult | undefined,
): MergeResult | undefined {
  const texts = [input.base ?? input.stored, input.stored, input.incoming];
  if (texts.some((text) => text.includes("\0"))) return undefined;
  const idOf = createIds();
  const versions = texts.map((text) => text.split(BEFORE_HEADING));
  const copies = versions.map((sections) => groupBy(sections, idOf));
  const passages = new Map<number, string>();

  function fold(section: string): string {
    const id = idOf(section);
    if (!section.startsWith("#") || copies.some((inVersion) => inVersion.get(id)?.length !== 1))
      return section;
    const [start, reach] = [section.indexOf("\n") + 1, section.search(FAR_REACHING)];
    // A fence that is indented may be in a list item, which must then stay in view.
    if (reach >= 0 && !/^(?:--|[=`~<])/.test(section.slice(reach, reach + 2))) return section;
    const passage = section.slice(start, reach < 0 ? undefined : reach).trimEnd();
    if (passage.length < MIN_FOLDED_CHARS) return section;
    passages.set(id, passage);
    return `${section.slice(0, start)}\0${id}\0${section.slice(start + passage.length)}`;
  }

  const [base, stored = "", incoming = ""] = versions.map((sections) => sections.map(fold).join(""));
  const merged = passages.size > 0 ? mergeFolded({ base: input.base && base, stored, incoming }) : undefined;
  if (!merged || merged.clashes > 0) return undefined;
  const pieces = merged.content
    .split("\0")
    .map((piece, at) => (at % 2 === 0 ? piece : passages.get(Number(piece))));
  return { content: pieces.join(""), clashes: 0 };
}
