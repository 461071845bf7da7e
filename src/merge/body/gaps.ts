import { changed, SIDES, VERSIONS, type Version } from "../lines.js";
import { subjectOf } from "../markdown/leads.js";
import { type Block, isStep, siblingOf } from "../markdown/outline.js";
import { blockOf, type Node, type Tree } from "./tree.js";

/** The blank lines between two siblings of the merged note, or before a first child if there is none `above`. */
export function gapBetween(above: Node | undefined, node: Node, tree: Tree): string {
  const { parent } = node;
  if (!above && parent && blockOf(parent).kind !== "item") {
    const [base, stored, incoming] = VERSIONS.map((version) => parent[version]?.children[0]?.gap);
    return changed(base, stored ?? incoming, incoming ?? stored) ?? blockOf(node).gap;
  }

  /** The gap in a version where the two are neighbours as well. */
  function gapIn(version: Version): string | undefined {
    const block = node[version];
    const previous = block && siblingOf(block, -1);
    if (above) return previous && previous === above[version] ? block?.gap : undefined;
    return !previous && block?.parent === parent?.[version] ? block?.gap : undefined;
  }
  const [stored, incoming] = [gapIn("stored"), gapIn("incoming")];
  if (stored !== undefined && incoming !== undefined) return changed(gapIn("base"), stored, incoming);

  const block = blockOf(node);
  // The blank lines before a heading are its own, whatever comes to stand above them.
  if (block.kind === "heading" && above && SIDES.every((side) => node[side]?.at) && node.base?.at)
    return changed(node.base.gap, block.gap, node.incoming?.gap ?? "");
  return stored ?? incoming ?? (above ? gapBetweenStrangers(blockOf(above), block, tree) : firstGap(block));
}

const firstGap = (block: Block) => block.parent?.children[0]?.gap ?? "";

/** No version has these two together. They join one list or paragraph only if their authors put both in it. */
function gapBetweenStrangers(above: Block, block: Block, tree: Tree): string {
  if (above.kind === "marker" || block.kind === "marker") return block.gap;
  const [first = block, second] = block.group;
  const isOneList =
    above.kind === "item" && block.kind === "item" && isStep(above) === isStep(block) && first.at === 0;
  if (isOneList || block.kind === "row" || tree.lineageOf(above) === tree.lineageOf(block))
    return block === first
      ? ((above.group[1] ?? second)?.gap ?? (above.kind === "code" ? block.gap : ""))
      : block.gap;

  const before = first.at > 0 ? first.gap : undefined;
  const after = siblingOf(above.group.at(-1) ?? above, 1)?.gap;
  const gap = before || (before === undefined ? after || first.gap : "");
  // A gap inside a quote does not end it.
  const blank =
    above.indent.includes(">") && block.indent.includes(">") ? gap : gap.replace(/^[ \t]*>.*/gm, "");
  const endsPassage = first.at === 0 && above.kind === "text" && !!subjectOf(above) && !subjectOf(block);
  return blank || (endsPassage || wouldRunOn(above, block) ? "\n" : "");
}

/** True if, with no blank line between them, the block would be read as a part of the one above. */
function wouldRunOn(above: Block, block: Block): boolean {
  const last = lastUnder(above);
  if (last.kind === "heading" || last.closer !== "" || block.kind === "fence") return last.kind === "tag";
  if (block.kind === "heading") return block.text.includes("\n");
  if (block.kind === "item") return last.kind !== "item" && isStep(block) && !block.bullet.startsWith("1");
  if (block.kind === "text" || block.kind === "label")
    return (
      (last.kind !== "text" && last.kind !== "label" && siblingOf(block, -1)?.kind !== last.kind) ||
      last.indent.length > block.indent.length
    );
  return block.kind !== "code" || last.kind !== "code";
}

function lastUnder(block: Block): Block {
  const last = block.closer ? undefined : block.children.at(-1);
  return last ? lastUnder(last) : block;
}
