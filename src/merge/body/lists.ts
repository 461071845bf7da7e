import { changed, VERSIONS } from "../lines.js";
import { type Block, isStep, quotesOf } from "../markdown/outline.js";
import type { Draft, Tree } from "./tree.js";

/** `1. 2. 3.`, `1. 1. 1.`, or numbers that mean something else, such as `3. 7. 12.` */
type Numbering = "counting" | "lazy" | "own";

/** Gives the items of each merged list one indent and bullet, and numbers its steps as their authors did. */
export function alignLists(siblings: Draft[], tree: Tree): void {
  const lists: Draft[][] = [];
  for (const [at, draft] of siblings.entries()) {
    if (draft.bullet === "") continue;
    const above = siblings[at - 1];
    if (above?.bullet && areOneList(above, draft, tree)) lists.at(-1)?.push(draft);
    else lists.push([draft]);
  }
  for (const list of lists) restyle(list);

  // Steps go on counting across the code or prose between them.
  const procedures: Draft[][] = [];
  for (const list of lists.filter(([first]) => first && isStep(first))) {
    const procedure = procedures.at(-1);
    if (procedure && goesOn(list)) for (const step of list) procedure.push(step);
    else procedures.push(list);
  }
  for (const steps of procedures) renumber(steps);
}

function areOneList(above: Draft, draft: Draft, tree: Tree): boolean {
  if (tree.lineageOf(above.source) === tree.lineageOf(draft.source)) return true;
  const areKeptApart = above.source.parent === draft.source.parent;
  return (
    !areKeptApart && isStep(above) === isStep(draft) && quotesOf(above.source) === quotesOf(draft.source)
  );
}

/** An item that one side added takes the style that the other may have given the list. */
function restyle(list: Draft[]): void {
  let model = list.find(({ node }) => node.stored && node.incoming) ?? list[0];
  for (const item of list) {
    const { stored, incoming } = item.node;
    if (stored && incoming) model = item;
    if (!model || model === item) continue;
    // Where its author had it in another style than its neighbour, that was on purpose.
    const theirs = model.node[stored ? "stored" : "incoming"];
    if (theirs?.indent === item.source.indent || !theirs) item.indent = model.indent;
    if (isStep(item) !== isStep(model)) item.bullet = model.bullet;
    else item.bullet = item.bullet.slice(0, -1) + model.bullet.slice(-1);
  }
}

const numberOf = ({ bullet }: { bullet: string }) => Number.parseInt(bullet, 10);

function goesOn([first]: Draft[]): boolean {
  return (
    !!first &&
    VERSIONS.some((version) => first.node[version] && numberOf(first.node[version].group[0] ?? first) > 1)
  );
}

function renumber(steps: Draft[]): void {
  if (steps.some(({ source }) => source.clash)) return;
  const [base = [], stored = [], incoming = []] = VERSIONS.map((version) => {
    const groups = new Set(steps.flatMap(({ node }) => (node[version] ? [node[version].group] : [])));
    return [...groups].flat().filter(isStep);
  });
  const isAsIn = (blocks: Block[], side: "stored" | "incoming") =>
    blocks.length === steps.length && steps.every(({ node }, at) => node[side] === blocks[at]);
  if (isAsIn(stored, "stored") && isAsIn(incoming, "incoming")) return;

  const [was, first, second] = [base, stored, incoming].map(numberingOf);
  // A side that inserted or removed a step and left the numbers alone has not changed how the list is numbered.
  const chosen = [first, second].find((numbering) => numbering && numbering !== "own" && numbering !== was);
  const numbering =
    was === undefined && [first, second].includes("own") ? "own" : (chosen ?? was ?? "counting");
  if (numbering === "own") return;
  const [from, fromStored = from, fromIncoming = fromStored] = [base, stored, incoming].map((blocks) => {
    const start = blocks[0] && numberOf(blocks[0]);
    // A list that starts at 2 because its first step was removed still counts from 1.
    return start !== undefined && start > 1 && base[0] && blocks !== base ? undefined : start;
  });
  let next = changed(from, fromStored ?? fromIncoming, fromIncoming) ?? 1;
  let inClash = next;
  for (const step of steps) {
    // Both texts of a clash count from the same number.
    const number = step.node.doubt === "incoming" ? inClash++ : next++;
    if (!step.node.doubt) inClash = next;
    if (numbering === "lazy") [next, inClash] = [number, number];
    step.bullet = number + step.bullet.slice(-1);
  }
}

function numberingOf(steps: Block[]): Numbering | undefined {
  const [start, ...rest] = steps.map(numberOf);
  if (start === undefined || rest.length === 0) return undefined;
  if (rest.every((number) => number === start)) return "lazy";
  return rest.every((number, at) => number === start + at + 1) ? "counting" : "own";
}
