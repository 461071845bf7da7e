import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { syncNotes } from "../../src/sync/engine.js";
import { findPending } from "../../src/sync/pending.js";
import { newState } from "../../src/sync/state.js";
import { createMemoryDisk } from "./memory-disk.js";
import { projectKey } from "./notes.js";

/** The steps of a sync that are calls to the server. */
export const NETWORK = ["batchPush", "listChanges", "pull", "findBases", "listVersions", "getVersion"];

/**
 * The real sync engine on a disk and a state in memory. `sync({ around })` passes each call to the server, the disk
 * or the state through `around(step, proceed)`, which can fail it or act in the middle of it.
 */
export function createDevice(server, { name = "device", client = server.root.sync, rules } = {}) {
  const disk = createMemoryDisk(rules);
  let saved = JSON.stringify(newState());
  const store = {
    load: () => JSON.parse(saved),
    async save(state) {
      saved = JSON.stringify(state);
    },
  };

  return {
    name,
    disk,
    store,
    read: (path) => disk.files.get(path),
    write: (path, content) => void disk.files.set(path, content),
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
        ...{ projectKey, sourceEnv: name, clock: server.clock, newId: randomUUID },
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
