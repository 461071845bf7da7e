// A crash, or another tool, can leave something in a note's place that the next sync would spread as an edit.
import { SECOND_MS } from "../platform/clock.js";
import { INDEX } from "./note-names.js";
import type { Scan } from "./scan.js";
import { ABSENT, baseOf, type Damage, type SyncState } from "./state.js";

/** Fewer lost notes than this pass without a question. */
const MIN_HELD = 3;
/** People hardly ever empty a note, and a crash empties all that were just written. */
const MIN_EMPTIED = 2;
/** How long before the end of a switch git may have written a file. */
const SWITCH_MS = 5 * SECOND_MS;

/** Whether the loss of that many notes at once is more likely an accident than meant. */
export function isMassLoss(lost: number, { files }: SyncState): boolean {
  return lost >= MIN_HELD && lost > Object.values(files).filter((file) => baseOf(file) !== ABSENT).length / 2;
}

/** Which of the changed notes wait for the owner, and why, and whether the missing ones do. */
export function findDamage(state: SyncState, scan: Scan, changed: string[], missing: string[]) {
  const switchedAt = scan.switchedAt ?? 0;
  const hasSwitched = switchedAt > Date.parse(state.lastSyncAt ?? "");
  const certain = new Map<string, Damage>();
  /** The owner may well do these to a note or two. */
  const suspect = new Map<string, Damage>();
  const byText = new Map<string, string[]>();

  for (const path of changed) {
    const [note, file] = [scan.notes.get(path), state.files[path]];
    if (!note) continue;
    const isOld = file?.bases.includes(note.sha256);
    const sinceWritten = switchedAt - note.modifiedAt;
    const { damage } = file ?? {};
    // An edit of an older branch's text is still that text.
    if (damage && (damage.sha256 === note.sha256 || ["switched", "rolledBack"].includes(damage.kind)))
      certain.set(path, damage.kind);
    else if (hasSwitched && sinceWritten >= 0 && (isOld || sinceWritten < SWITCH_MS))
      certain.set(path, "switched");
    else if (note.look === "replaced" || note.look === "conflicted") certain.set(path, note.look);
    else if (baseOf(file) === ABSENT) continue;
    else if (note.look || isOld) suspect.set(path, note.look ?? "rolledBack");
    else byText.set(note.sha256, [...(byText.get(note.sha256) ?? []), path]);
  }
  for (const paths of byText.values()) {
    const hadOtherTexts = new Set(paths.map((path) => baseOf(state.files[path]))).size >= MIN_HELD;
    if (hadOtherTexts) for (const path of paths) suspect.set(path, "replaced");
  }
  // The index of a directory whose notes were all deleted is rightly empty.
  if (missing.length > 0 && suspect.size === 1) suspect.delete(INDEX);

  const lost = missing.length + certain.size + suspect.size;
  const emptied = [...suspect.values()].filter((kind) => kind === "emptied").length;
  const isMass = emptied >= MIN_EMPTIED || isMassLoss(lost, state);
  return {
    damaged: isMass ? new Map([...certain, ...suspect]) : certain,
    /** The other changed notes may have been emptied too, and written since. */
    foundEmptied: emptied >= MIN_EMPTIED,
    holdsMissing: isMass || hasSwitched,
  };
}
