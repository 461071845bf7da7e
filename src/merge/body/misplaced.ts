import { SIDES } from "../lines.js";
import { leadInOf, scopeOf } from "../markdown/leads.js";
import { type Block, readStructure } from "../markdown/outline.js";
import { blockOf, type Node, onlySide, type Tree } from "./tree.js";
import type { Written } from "./write.js";

const isCode = (block: Block | undefined) => block?.kind === "code";

/** The nodes that a reader would find under another block, or another lead, than the one they were written under. */
export function misplaced({ content, lines }: Written, tree: Tree): Node[] {
  const read = new Map(readStructure(content).blocks.map((block) => [block.line, block]));
  const readAs = (block: Block | undefined) => block && read.get(lines.get(tree.nodeOf(block)) ?? -1);
  const isInClash = (block: Block | undefined) => !!block && lines.has(tree.nodeOf(block)) && !readAs(block);

  const firsts = new Map<Block[], Block | undefined>();
  /** The first item of a list that the base has and the result keeps, or else one that it lost. */
  function firstOldItem({ group }: Block): Block | undefined {
    if (!firsts.has(group)) {
      const old = group.filter((item) => tree.nodeOf(item).base);
      firsts.set(group, old.find(readAs) ?? old.find((item) => !isInClash(item)));
    }
    return firsts.get(group);
  }

  /** `written` is a new line as its author has it, and `block` the same line in the result. */
  function hasOtherLead(written: Block, block: Block): boolean {
    const leadOf = isCode(block) ? scopeOf : leadInOf;
    const [meant, found] = [leadOf(written), leadOf(block)];
    if ((found === readAs(meant) && !found === !meant) || isInClash(meant) || found?.clash) return false;
    if (isCode(block)) return true;
    // The other side may have given the whole list another lead-in.
    const first = found && firstOldItem(written);
    return !!first && readAs(first)?.group !== block.group;
  }

  return [...lines].flatMap(([node, line]) => {
    const block = read.get(line ?? -1);
    if (!block || block.kind === "rule" || !node.parent) return [];
    if (block.clash || block.parent?.clash || blockOf(node).clash) return [];
    const expected = node.parent.parent ? lines.get(node.parent) : -1;
    const isWrong =
      (expected !== undefined && block.parent?.line !== expected) ||
      SIDES.every((side) => !node[side] || isCode(node[side]) !== isCode(block)) ||
      (!node.base && onlySide(node) && hasOtherLead(blockOf(node), block));
    return isWrong ? [node] : [];
  });
}
