import { otherSide, SIDES, type Side, VERSIONS, type Version, type Versions } from "../lines.js";
import { type Block, hasWords, type Outline } from "../markdown/outline.js";
import { trace } from "./trace.js";

/** One block of the merged note, and what it is in each version that has it. */
export interface Node extends Versions<Block | undefined> {
  /** The blocks that each version has under it. One that was since given another home is still listed. */
  members: Versions<Block[]>;
  /** Where it goes in the merged note. Undefined for the root, and for a block that goes nowhere. */
  parent: Node | undefined;
  /** Set if it goes inside a clash, as that side's text. */
  doubt: Side | undefined;
  /** True if its sides are not merged: each is written as it is, with all under it. Two sides then make a clash. */
  isWhole: boolean;
}

/** A node, ready to be written. The parts are those of a `Block`. */
export interface Draft extends Pick<Block, "gap" | "indent" | "bullet" | "text" | "closer"> {
  node: Node;
  /** The side's block whose layout it takes. */
  source: Block;
  /** The incoming side's text, if it clashes with `text`. */
  rival: string | undefined;
  children: Draft[];
}

function newNode(blocks: Partial<Versions<Block | undefined>>): Node {
  const { base, stored, incoming } = blocks;
  const under = (block: Block | undefined) => block?.children.slice() ?? [];
  const members = { base: under(base), stored: under(stored), incoming: under(incoming) };
  return { base, stored, incoming, members, parent: undefined, doubt: undefined, isWhole: false };
}

/** The side that has it, if only one does. */
export function onlySide({ stored, incoming }: Node): Side | undefined {
  if (stored && incoming) return undefined;
  return stored ? "stored" : incoming && "incoming";
}

/** Its block on the stored side, or else in a version that has it. */
export const blockOf = ({ base, stored, incoming }: Node) => (stored ?? incoming ?? base) as Block;

/** True if that side has it, and added or edited it. */
export const isWrittenBy = (node: Node, side: Side) =>
  node[side] !== undefined && node[side].key !== node.base?.key;

/** True for words that one side alone wrote. Only those can clash with other words. */
export function isOwnWording(node: Node): boolean {
  const side = onlySide(node);
  return side !== undefined && isWrittenBy(node, side) && hasWords(blockOf(node));
}

/** Which blocks of the three versions are one block of the merged note. */
export class Tree {
  readonly root: Node;
  /** False if the base is unknown or empty, which for a body come to the same. */
  readonly hasBase: boolean;
  readonly #nodes = new Map<Block, Node>();
  readonly #adopters = new Map<Block, Node>();
  readonly #allNew = new Map<Block[], boolean>();
  readonly #lineages = new Map<Block[], Block[]>();

  constructor(readonly outlines: Versions<Outline>) {
    const { base, stored, incoming } = outlines;
    this.root = this.add({ base: base.root, stored: stored.root, incoming: incoming.root });
    this.hasBase = base.blocks.length > 0;
    for (const block of base.blocks) this.add({ base: block });
    for (const side of SIDES) {
      const origins = trace(base, outlines[side], outlines[otherSide(side)]);
      for (const block of outlines[side].blocks) {
        const origin = origins.get(block);
        if (origin) this.#set(this.nodeOf(origin), side, block);
        else this.add({ [side]: block });
      }
    }
  }

  /** Makes a node of these blocks, whichever they belonged to before. */
  add(blocks: Partial<Versions<Block | undefined>>): Node {
    const node = newNode(blocks);
    for (const version of VERSIONS) if (node[version]) this.#nodes.set(node[version], node);
    return node;
  }

  nodeOf = (block: Block) => this.#nodes.get(block) as Node;

  /** The node that a block stands under in its own version. */
  homeOf = (block: Block | undefined) =>
    block?.parent && (this.#adopters.get(block) ?? this.nodeOf(block.parent));

  /** Each node that a side has, once: in the stored order, and then in the incoming one. */
  nodes(): Node[] {
    const { stored, incoming } = this.outlines;
    return [...new Set([...stored.blocks, ...incoming.blocks].map(this.nodeOf))];
  }

  /** Makes one node of two blocks that only their own sides have. At most one of them may continue the base. */
  join(stored: Block, incoming: Block): Node {
    const [first, second] = [this.nodeOf(stored), this.nodeOf(incoming)];
    if (second.base) {
      this.#set(second, "stored", stored, first.members.stored);
      return second;
    }
    this.#set(first, "incoming", incoming, second.members.incoming);
    return first;
  }

  /** From now on, these siblings count as standing under `home` in their version. */
  rehome(blocks: Block[], version: Version, home: Node): void {
    for (const block of blocks) {
      this.#adopters.set(block, home);
      home.members[version].push(block);
    }
  }

  /**
   * The same array for all versions of one list or paragraph: its group in the base, or else on the stored side.
   * Ask only once all blocks have been joined.
   */
  lineageOf({ group }: Block): Block[] {
    let lineage = this.#lineages.get(group);
    if (!lineage) {
      const nodes = group.map(this.nodeOf);
      lineage =
        (nodes.find(({ base }) => base)?.base ?? nodes.find(({ stored }) => stored)?.stored)?.group ?? group;
      this.#lineages.set(group, lineage);
    }
    return lineage;
  }

  /** True if no block of a list or paragraph continues the base. */
  isAllNew(group: Block[]): boolean {
    const isNew = this.#allNew.get(group) ?? !group.some((block) => this.nodeOf(block).base);
    this.#allNew.set(group, isNew);
    return isNew;
  }

  #set(node: Node, side: Side, block: Block, members = block.children.slice()): void {
    node[side] = block;
    node.members[side] = members;
    this.#nodes.set(block, node);
  }
}
