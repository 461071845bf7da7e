import { POINTS_BACK } from "../words/language.js";
import { type Block, siblingOf } from "./outline.js";

// A line can depend on an earlier one that Markdown does not make its parent: its lead.

/** How far above a remark the statement that it is about is looked for. */
const MAX_REMARKS = 8;

const SECTION = /^\[\[?[\w ."':-]+\]\]?\s*$/;
const REMARK = /^[\s*_]{0,4}(?:why|how(?: to \w+)?|reason|rationale|example|exception|context)[*_]{0,2}:/i;

/** The last line of the paragraph directly above a list, a table or a fence. */
export function leadInOf(block: Block): Block | undefined {
  const above = siblingOf(block.group[0] ?? block, -1);
  return ["item", "table", "fence"].includes(block.kind) && above?.kind === "text" ? above : undefined;
}

/** How deep a line of code is. The name of an INI or TOML section is above even the lines with no indent. */
export const depthOf = ({ text }: Block) => (SECTION.test(text) ? -1 : text.search(/\S|$/));

const scopes = new WeakMap<Block[], Map<Block, Block | undefined>>();

/** The line of code that another stands under: a YAML key, an INI section, or the first line of a function. */
export function scopeOf(block: Block): Block | undefined {
  let known = scopes.get(block.group);
  if (!known) {
    known = new Map();
    const open: Block[] = [];
    for (const line of block.group) {
      while (open.length > 0 && depthOf(open.at(-1) as Block) >= depthOf(line)) open.pop();
      known.set(line, open.at(-1));
      if (!/^\s*(?:#|\/\/|;)/.test(line.text)) open.push(line);
    }
    scopes.set(block.group, known);
  }
  return known.get(block);
}

/** True for a line such as `**Why:** …`, which explains the statement above it. */
export const isRemark = ({ text }: Block) => REMARK.test(text);

/** True for a line such as "This applies to all branches." */
export const pointsBack = ({ kind, text }: Block) => kind === "text" && POINTS_BACK.test(text);

/** The statement that a line is about, if the line says nothing by itself. */
export function subjectOf(block: Block): Block | undefined {
  let above: Block | undefined = block;
  for (let n = 0; above && (isRemark(above) || pointsBack(above)) && n < MAX_REMARKS; n++)
    above = siblingOf(above, -1);
  return above === block || above?.kind === "marker" ? undefined : above;
}
