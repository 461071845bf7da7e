import MarkdownIt, { type StateBlock, type Token } from "markdown-it";
import { isMarker } from "../clash.js";
import { joinLines, TooComplex } from "../lines.js";

/** The parser's tokens take some hundreds of bytes each, and a few kilobytes of table can make very many. */
const MAX_TOKENS = 1_200_000;

/** The parser looks at some lines again and again, as in a quote that is opened on every other line. */
const MAX_LOOKS_PER_LINE = 64;

/** HTML elements inside more than this many others are read as lines of text. */
const MAX_TAG_DEPTH = 8;

/** A longer paragraph is taken line by line, even if its sentences are wrapped. */
const MAX_WRAPPED_LINES = 40;

/** A `tag` is an HTML element or comment on lines of its own. A `label` is a line that leads in to what follows it. */
export type Kind =
  | "note"
  | "heading"
  | "item"
  | "label"
  | "text"
  | "rule"
  | "fence"
  | "code"
  | "table"
  | "row"
  | "tag"
  | "marker";

/** What starts on a line. Both ends are line numbers, just past what they cover. */
export interface Start {
  kind: Kind;
  /** The end of its own lines: a heading with its underline, a table's head, or a wrapped paragraph. */
  ownEnd: number;
  /** The end of all that it holds, where the parser knows that. */
  end: number;
  /** Whether its last line closes it, as in a fence. */
  isClosed?: boolean;
  /** A heading's level, which a rule above it shares. */
  level?: number;
}

const OPENING_TAG = /^<(?:([a-z][\w-]*)(?:\s[^<>]*)?>\s*(?:<summary\b.*)?$|!--(?!.*-->))/i;
const CLOSING_TAG = /^<\/([a-z][\w-]*)>$|^(?!.*<!--).*-->$/i;
const DELIMITER_ROW = /^[\s>]*[|:-][\s|:-]*$/;
const SENTENCE_END = /[.!?:。！？][)"'”*_`]{0,3}\s{0,2}$/;

// HTML is off, since the parser would take all up to the next blank line for one opaque block.
const parser = new MarkdownIt({ html: false, maxNesting: 40 }).disable("reference");
parser.block.ruler.before("table", "tag", tagLine, { alt: ["paragraph", "blockquote"] });

/** The parser's own tokens have a dozen fields for inline markup, and making them would be half of a merge's work. */
parser.block.State = class extends parser.block.State {
  override push(type: string, tag: string, nesting: -1 | 0 | 1): Token {
    if (nesting < 0) this.level--;
    const token = { type, tag, level: this.level, map: null, content: "" } as Token;
    if (nesting > 0) this.level++;
    this.tokens.push(token);
    return token;
  }
};

/** A rule for a line that opens or closes a tag. The parser tries it on every line, so it also enforces the limits. */
function tagLine(state: StateBlock, line: number, _end: number, silent: boolean): boolean {
  const budget = state.env as { looks: number };
  if (budget.looks-- < 0 || state.tokens.length > MAX_TOKENS) throw new TooComplex();
  const text = state.src
    .slice((state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0), state.eMarks[line])
    .trimEnd();
  // To the parser, prose right below a table is one more row. Its author meant prose.
  if (state.parentType === "table" && !text.includes("|")) return true;
  if (!text.startsWith("<") && !text.endsWith("-->")) return false;
  if ((state.sCount[line] ?? 0) - state.blkIndent >= 4) return false;
  if (!OPENING_TAG.test(text) && !CLOSING_TAG.test(text)) return false;
  if (silent) return true;
  Object.assign(state.push("tag", "", 0), { map: [line, line + 1], content: text });
  state.line = line + 1;
  return true;
}

/** For each line, the block that starts there. A line of plain text has none. */
export function scan(lines: string[]): (Start | undefined)[] {
  const tokens: Token[] = [];
  const source = joinLines(lines.map((line, at) => (isMarker(line) ? standIn(lines, at) : line)));
  parser.block.parse(source, parser, { looks: MAX_LOOKS_PER_LINE * lines.length }, tokens);

  const starts = new Array<Start | undefined>(lines.length).fill(undefined);
  const fill = (kind: Kind, from: number, to: number) => {
    for (let at = from; at < to; at++) starts[at] ??= { kind, ownEnd: at + 1, end: at + 1 };
  };
  const openTags: { name: string; at: number }[] = [];
  for (const token of tokens) {
    if (!token.map) continue;
    const [at, end] = token.map;
    switch (token.type) {
      case "heading_open":
        // One inside a list item or a quote heads no section.
        starts[at] ??= {
          kind: token.level === 0 ? "heading" : "text",
          ownEnd: end,
          end,
          level: Number(token.tag[1]),
        };
        break;
      case "list_item_open":
        starts[at] ??= { kind: "item", ownEnd: at + 1, end };
        break;
      case "paragraph_open":
        if (isWrapped(lines.slice(at, end))) starts[at] = { kind: "text", end, ...starts[at], ownEnd: end };
        break;
      case "fence": {
        const isClosed = token.content.split("\n").length < end - at;
        starts[at] ??= { kind: "fence", ownEnd: at + 1, end, isClosed };
        fill("code", at + 1, end);
        break;
      }
      case "code_block":
        fill("code", at, end);
        break;
      case "table_open":
        starts[at] ??= { kind: "table", ownEnd: at + 2, end };
        fill("row", at + 2, end);
        break;
      case "hr":
        fill("rule", at, end);
        break;
      case "tag": {
        const opening = OPENING_TAG.exec(token.content);
        const name = (opening ?? CLOSING_TAG.exec(token.content))?.[1]?.toLowerCase() ?? "";
        if (opening) {
          if (openTags.push({ name, at }) > MAX_TAG_DEPTH) openTags.shift();
          break;
        }
        // Tags that were opened since and never closed, such as <br>, hold nothing.
        const depth = openTags.findLastIndex((tag) => tag.name === name);
        const from = depth < 0 ? undefined : openTags.splice(depth)[0]?.at;
        if (from === undefined) break;
        const hasSummary = /^\s*<summary\b.*<\/summary>/i.test(lines[from + 1] ?? "");
        starts[from] ??= { kind: "tag", ownEnd: from + (hasSummary ? 2 : 1), end, isClosed: true };
      }
    }
  }
  // A rule above a heading parts two sections, and comes and goes with the second.
  let below: Start | undefined;
  for (let at = lines.length - 1; at >= 0; at--) {
    const start = starts[at];
    if (start?.kind === "rule" && below?.kind === "heading") start.level = below.level ?? 1;
    if (lines[at] !== "") below = start;
  }
  return starts;
}

/** What the parser sees in place of a clash marker, so that the marker ends no list, quote or table. */
function standIn(lines: string[], at: number): string {
  const textFrom = (step: number) =>
    [1, 2, 3].map((n) => at + n * step).find((n) => !isMarker(lines[n] ?? "")) ?? at;
  const [above = "", below = "", further = ""] = [textFrom(-1), textFrom(1), textFrom(1) + 1].map(
    (n) => lines[n],
  );
  const prefix = /^[\s>]{0,64}/.exec(above)?.[0] ?? "";
  const isInTable = above.includes("|") && below.includes("|") && !DELIMITER_ROW.test(further);
  return isInTable ? `${prefix}|` : prefix;
}

/** True for prose that was broken to a width. Its lines are parts of sentences, and make sense only together. */
function isWrapped(paragraph: string[]): boolean {
  if (paragraph.length > MAX_WRAPPED_LINES) return false;
  const lastStop = paragraph.findLastIndex((line) => SENTENCE_END.test(line.slice(-8)));
  return paragraph.some(
    (line, at) =>
      at < lastStop &&
      line.length >= 30 &&
      line.length <= 130 &&
      !SENTENCE_END.test(line) &&
      /^[\s>]*\p{Ll}/u.test(paragraph[at + 1] ?? ""),
  );
}
