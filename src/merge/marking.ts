import { MARKER, withoutMarkers } from "./clash.js";
import { joinLines, splitLines } from "./line.js";

/** Both texts between markers. They and the result are whole lines. */
export function markClash(stored: string, incoming: string): string {
  return `${MARKER.open}\n${stored}${MARKER.or}\n${incoming}${MARKER.end}\n`;
}

const ORDER = [MARKER.open, MARKER.or, MARKER.end];

export function isMarker(line: string): boolean {
  return ORDER.includes(line);
}

/**
 * Markers merge as lines, so edits around them can nest, reorder or strand them. This leaves only whole clashes,
 * side by side, unless a side came with stray markers of its own. No text is dropped but markers.
 */
export function mendMarkers(merged: string, sides: string[]): string {
  if (!sides.some((side) => side.includes("[recall-clash"))) return merged;
  const lines = splitLines(unnest(merged));
  const strays = straysIn(lines);
  if (sides.some((side) => straysIn(splitLines(side)).length > 0)) return joinLines(lines);

  const surplus = new Set(strays.splice(strays.length - (strays.length % ORDER.length)));
  for (const [nth, at] of strays.entries()) lines[at] = ORDER[nth % ORDER.length] ?? "";
  return unnest(joinLines(lines.filter((_, at) => !surplus.has(at))));
}

function straysIn(lines: string[]): number[] {
  const markers = [...lines.keys()].filter((at) => isMarker(lines[at] ?? ""));
  const opensClash = (nth: number) =>
    ORDER.every((marker, step) => lines[markers[nth + step] ?? -1] === marker);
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
