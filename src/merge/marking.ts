import { MARKER, withoutMarkers } from "./clash.js";
import { joinLines, splitLines } from "./line.js";

/** Both texts between markers. They and the result are whole lines. */
export function markClash(stored: string, incoming: string): string {
  return `${MARKER.open}\n${stored}${MARKER.or}\n${incoming}${MARKER.end}\n`;
}

/** Folds a clash that has come to lie inside another into the outer one. No text is dropped but markers. */
export function unnest(text: string): string {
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
