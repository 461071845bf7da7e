import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { syncNotes } from "../../src/sync/engine.js";
import { findPending } from "../../src/sync/pending.js";
import { editsToSave, unsentEdits } from "../../src/sync/saved-edits.js";
import { newState } from "../../src/sync/state.js";
import { createMemoryDisk } from "./memory-disk.js";
import { projectKey as usualKey } from "./notes.js";

/** The steps of a sync that are calls to the server. */
export const NETWORK = ["batchPush", "listChanges", "pull", "findBases", "listVersions", "getVersion"];

/**
 * The real sync engine on a disk and a state in memory. `sync({ around })` passes each call to the server, the disk
 * or the state through `around(step, proceed)`, which can fail it or act in the middle of it.
 */
export function createDevice(server, options = {}) {
  const { name = "device", client = server.root.sync, projectKey = usualKey, rules } = options;
  const disk = createMemoryDisk(rules);
  let saved = JSON.stringify(newState());
  const store = {
    load: () => JSON.parse(saved),
    async save(state) {
      saved = JSON.stringify(state);
    },
  };

  let savedEdits = [];
  const edits = {
    list: async () => savedEdits,
    discard(gone) {
      savedEdits = savedEdits.filter((edit) => !gone.includes(edit));
    },
    clear: (path) => edits.discard(savedEdits.filter((edit) => edit.path === (path ?? edit.path))),
  };
  function saveEdit(path, session) {
    const [state, content] = [store.load(), disk.files.get(path)];
    const added = editsToSave({ path, content, session }, unsentEdits(savedEdits, state), state);
    savedEdits = [...savedEdits, ...added.map((edit) => ({ ...edit, id: randomUUID() }))];
  }

  return {
    name,
    disk,
    store,
    read: (path) => disk.files.get(path),
    write: (path, content) => void disk.files.set(path, content),
    /** As the hooks around a session's tool do. */
    writeAs(session, path, content) {
      saveEdit(path);
      disk.files.set(path, content);
      saveEdit(path, session);
    },
    append: (path, text) => void disk.files.set(path, (disk.files.get(path) ?? "") + text),
    remove: (path) => void disk.files.delete(path),
    rename(from, to) {
      disk.files.set(to, disk.files.get(from));
      disk.files.delete(from);
    },
    notes: () => Object.fromEntries([...disk.files].sort(([a], [b]) => (a < b ? -1 : 1))),
    pending: () => findPending(disk, store.load()),
    loseState: () => store.save(newState()),

    sync({ around = (_step, proceed) => proceed(), ...options } = {}) {
      const watched = (part, names) => ({
        ...part,
        ...Object.fromEntries(
          names.map((step) => [step, (...args) => around(step, () => part[step](...args), ...args)]),
        ),
      });
      return syncNotes({
        client: watched(client, NETWORK),
        disk: watched(disk, ["read", "stage", "commit", "remove", "setAside", "discard"]),
        store: watched(store, ["save"]),
        ...{ projectKey, edits, sourceEnv: name, clock: server.clock, newId: randomUUID },
        ...options,
      });
    },
  };
}

/** Two devices that both hold `notes`. */
export async function syncedPair(server, notes = {}, { rulesOfB } = {}) {
  const [a, b] = [createDevice(server, { name: "a" }), createDevice(server, { name: "b", rules: rulesOfB })];
  for (const [path, content] of Object.entries(notes)) a.write(path, content);
  await a.sync();
  await b.sync();
  return [a, b];
}

export async function syncAll(...devices) {
  for (const device of devices) await device.sync();
}

/** `note-1.md` and so on, with an index that lists them. */
export function numberedNotes(count) {
  const names = Array.from({ length: count }, (_, at) => `note-${at + 1}.md`);
  return {
    "MEMORY.md": names.map((name) => `- [${name}](${name})\n`).join(""),
    ...Object.fromEntries(names.map((name) => [name, `The text of ${name}\n`])),
  };
}

/** Takes a backup, and returns the function that restores it. */
export function backUp(server) {
  const snapshot = server.context.store.connection.serialize();
  return () => server.restart(() => writeFileSync(server.dbPath, snapshot));
}
