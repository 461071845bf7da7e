/** Every line that the simulation writes holds one word of this form, which no other line has. */
export const tagsIn = (text = "") => text.match(/\bt\d+\b/g) ?? [];

/** What the devices' owners did to each line, and so what the final notes must hold. */
export function createLedger() {
  const written = [];
  const removed = new Set();
  const mayReturn = new Set();
  /** The devices that have yet to send again what the last restore lost. */
  let healing = new Set();

  return {
    newTag() {
      written.push(`t${written.length}`);
      return written.at(-1);
    },

    remove(text) {
      for (const tag of tagsIn(text)) {
        removed.add(tag);
        if (healing.size > 0) mayReturn.add(tag);
      }
    },

    /** An edit met a delete, and so the whole of `text` stays. */
    keptByEdit(text) {
      for (const tag of tagsIn(text)) if (removed.has(tag)) mayReturn.add(tag);
    },

    /** A restore can undo only the removal of a line that is still somewhere: in `texts`. */
    restored(devices, texts) {
      for (const tag of texts.flatMap(tagsIn)) if (removed.has(tag)) mayReturn.add(tag);
      healing = new Set(devices);
    },

    healed: (device) => healing.delete(device),

    /** Each way in which the final notes break the promise. */
    faults(notes) {
      const found = Object.values(notes).flatMap(tagsIn);
      return written.flatMap((tag) => {
        const times = found.filter((other) => other === tag).length;
        if (times > 1) return [`${tag} is there ${times} times`];
        if (times === 0 && !removed.has(tag)) return [`${tag} was lost`];
        return times === 1 && removed.has(tag) && !mayReturn.has(tag) ? [`${tag} came back`] : [];
      });
    },

    counts: () => ({ written: written.length, removed: removed.size, excused: mayReturn.size }),
  };
}
