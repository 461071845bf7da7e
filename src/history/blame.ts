import { isMarker } from "../merge/clash.js";
import { type History, originOf, undoneIn, type Version } from "./model.js";
import { trace } from "./trace.js";

/**
 * The lines of one version, each with the version that wrote its words. That is missing for a clash marker, and where
 * a forgotten version hides it. Of two that added the same line, it is the first that has not been undone.
 */
export function blame<V extends Version>(history: History<V>, id: number): { text: string; version?: V }[] {
  const versions = new Map(history.versions.map((version) => [version.id, version]));
  const undone = undoneIn(history.versions);
  return trace(history, id).text.lines.map((line) => {
    const { writers } = originOf(line);
    const writer = writers.find((id) => !undone.has(id)) ?? writers[0];
    return { text: line.text, version: writer && !isMarker(line.text) ? versions.get(writer) : undefined };
  });
}
