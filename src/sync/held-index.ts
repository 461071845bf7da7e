// While deletes are held, an edit of the index goes without its base, and so removes no line. Once the owner confirms
// the deletes, those edits go again with their bases.
import type { Exchange } from "./exchange.js";
import { INDEX } from "./note-names.js";
import type { Plan } from "./plan.js";
import type { Draft } from "./send.js";
import type { SyncState } from "./state.js";

/** Writes that remove what the held edits did, and add nothing: another machine may since have removed a new line. */
export async function draftHeldRemovals(
  exchange: Exchange,
  { heldIndexEdits, files }: SyncState,
  plan: Plan,
) {
  // A delete of the index would yield to these writes, as it does to any edit that it has not seen.
  if (heldIndexEdits.length === 0 || plan.delete.some(({ path }) => path === INDEX)) return [];
  const current = await exchange.textOf(INDEX, files[INDEX]?.server?.sha256 ?? "");
  const present = new Set(current?.split("\n").map((line) => line.trim()));
  const drafts: Draft[] = [];
  for (const { base, sent } of current === undefined ? [] : heldIndexEdits) {
    const lines = (await exchange.textOf(INDEX, sent))?.split(/(?<=\n)/);
    const content = lines?.filter((line) => line.trim() === "" || present.has(line.trim())).join("");
    if (content !== undefined) drafts.push({ filePath: INDEX, content, baseSha256: base, detached: true });
  }
  return drafts;
}
