import {
  findClashes,
  isMarker,
  MARKER,
  MARKERS,
  markClash,
  resolveClashes,
  withoutMarkers,
} from "../clash.js";
import { joinLines, splitLines } from "../lines.js";

/** Past this many new clashes, their markers could outweigh the note, so neighbouring ones are made one. */
const MAX_SEPARATE_CLASHES = 100;

/** Leaves a merged text with clashes that are whole, not nested and not empty. `made` says how many the merge wrote. */
export function tidyClashes(merged: string, sides: string[], made: number): string {
  const repaired = repairMarkers(made > MAX_SEPARATE_CLASHES ? joinNeighbours(merged) : merged, sides);
  return resolveClashes(repaired, ({ stored, incoming }) => (stored + incoming === "" ? "" : undefined));
}

function joinNeighbours(text: string): string {
  const clashes = findClashes(text);
  let [first, second] = ["", ""];
  return resolveClashes(text, ({ end, stored, incoming }, at) => {
    const between = text.slice(end, clashes[at + 1]?.start);
    [first, second] = [first + stored, second + incoming];
    if (between === "" && at < clashes.length - 1) return "";
    const joined = markClash(first, second);
    [first, second] = ["", ""];
    return joined;
  });
}

/**
 * Markers merge like any other line, so a merge can nest them, reorder them or keep only some of the three. This leaves
 * whole clashes that do not nest, unless a side came with stray markers of its own. It drops no line but markers.
 */
function repairMarkers(merged: string, sides: string[]): string {
  const lines = splitLines(unnest(merged));
  const strays = strayMarkers(lines);
  if (sides.some((side) => strayMarkers(splitLines(side)).length > 0)) return joinLines(lines);

  const surplus = new Set(strays.splice(strays.length - (strays.length % MARKERS.length)));
  for (const [nth, at] of strays.entries()) lines[at] = MARKERS[nth % MARKERS.length] ?? "";
  return unnest(joinLines(lines.filter((_, at) => !surplus.has(at))));
}

function strayMarkers(lines: string[]): number[] {
  const markers = [...lines.keys()].filter((at) => isMarker(lines[at] ?? ""));
  const opensClash = (nth: number) =>
    MARKERS.every((marker, step) => lines[markers[nth + step] ?? -1] === marker);
  return markers.filter((_, nth) => ![nth, nth - 1, nth - 2].some(opensClash));
}

/** Folds a clash that lies inside another into the outer one. */
function unnest(text: string): string {
  if (text.indexOf(MARKER.open) === text.lastIndexOf(MARKER.open)) return text;
  const lines = splitLines(text);
  const opened: { open: number; or?: number }[] = [];
  const outermost: { open: number; or: number; end: number }[] = [];
  for (const [at, line] of lines.entries()) {
    const inner = opened.at(-1);
    if (line === MARKER.open) opened.push({ open: at });
    else if (inner && line === MARKER.or) inner.or ??= at;
    else if (inner && line === MARKER.end) {
      opened.pop();
      if (inner.or === undefined) continue;
      while ((outermost.at(-1)?.open ?? -1) > inner.open) outermost.pop();
      outermost.push({ open: inner.open, or: inner.or, end: at });
    }
  }

  const between = (from: number, to?: number) => joinLines(lines.slice(from, to));
  let [flat, at] = ["", 0];
  for (const { open, or, end } of outermost) {
    flat += between(at, open);
    flat += markClash(withoutMarkers(between(open + 1, or)), withoutMarkers(between(or + 1, end)));
    at = end + 1;
  }
  return flat + between(at);
}
