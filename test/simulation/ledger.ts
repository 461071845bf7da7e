import { Copy } from "./copy.js";
import { disputedLines, disputedValues, linesAroundUnseenItem } from "./disputes.js";
import { tagsIn, without } from "./lines.js";

export const INDEX = "MEMORY.md";

/** With this many notes that look lost, or this many emptied, a sync may hold their changes. */
const MANY = { lost: 3, emptied: 2 };

/**
 * The oracle. It is told what each owner did, which texts travelled, and what the server's notes hold, and adds to
 * `faults` as soon as a line is where it must not be. It never reads a base, a report or a verdict such as
 * `declined`: the code under test has no say in what is excused.
 */
export class Ledger {
  faults = [];
  /** The note that each line was written in, by tag. */
  #homes = new Map();
  #removed = new Set();
  /** The lines that a disk lost by accident. */
  #wiped = new Set();
  /** The removed lines that were ever allowed to stay on the server, or to return to it. */
  #excused = new Set();
  /** For each device, its copies by path. */
  #copies = new Map();
  #allCopies;
  /** The devices that have not finished a sync since the last restore. */
  #healing = new Set();
  /** What each change may do, by its id. That is settled when it is first sent, however late it arrives. */
  #changes = new Map();
  /** All that a restore takes back. `texts` are those that the server has held or been sent. */
  #server = { notes: {}, accepted: new Set(), applied: new Set(), texts: new Set() };

  constructor(devices, paths) {
    for (const device of devices)
      this.#copies.set(device, new Map(paths.map((path) => [path, new Copy(path)])));
    this.#allCopies = devices.flatMap(this.#copiesOn);
  }

  get counts() {
    return { written: this.#homes.size, removed: this.#removed.size, excused: this.#excused.size };
  }

  /** It does not throw, since the engine would take that for trouble with one file and carry on. */
  demand(holds, otherwise) {
    if (!holds) this.faults.push(otherwise);
  }

  // What owners do.

  newTag(path) {
    const tag = `t${this.#homes.size}`;
    this.#homes.set(tag, path);
    return tag;
  }

  /** The owner means the file to be as it now is. Until then, a file that vanished has removed no line. */
  edited(device, path) {
    const copy = this.#copy(device, path);
    const text = device.read(path);
    for (const tag of without(tagsIn(copy.text), tagsIn(text))) {
      this.#removed.add(tag);
      if (!copy.returnedUnseen.has(tag)) copy.removals.add(tag);
    }
    Object.assign(copy, { text, isEdited: true });
  }

  /** Files are about to vanish by accident. If a restore also takes their lines off the server, no copy may be left. */
  losingFiles(device, paths) {
    for (const tag of paths.map(device.read).flatMap(tagsIn)) this.#wiped.add(tag);
  }

  /** The owner has asked for the server's text, and the file that was held is about to be moved out of its way. */
  settingAside(device, path) {
    const copy = this.#copy(device, path);
    this.demand(copy.mayBeHeld, `${path} was moved off ${device.name}'s disk, though it looked sound`);
    this.losingFiles(device, [path]);
    copy.loseBase();
    copy.removals.clear();
  }

  lostState(device) {
    for (const copy of this.#copiesOn(device)) copy.loseBase();
  }

  /** Returns the function to call once that backup has been restored. */
  backedUp() {
    const server = structuredClone(this.#server);
    const rewinds = this.#allCopies.map((copy) => copy.backUp());
    return () => {
      this.#server = structuredClone(server);
      for (const rewind of rewinds) rewind();
      this.#healing = new Set(this.#copies.keys());
    };
  }

  // What a sync does.

  /** Call it before each move of a sync. It notes each case in which the manual says that a base is given up. */
  syncing(device, missingNotes) {
    const copies = this.#copiesOn(device);
    const missing = copies.filter(
      ({ path, shared }) => shared !== undefined && device.read(path) === undefined,
    );
    if (missingNotes !== "delete") {
      const refills =
        missingNotes === "restore" || copies.every(({ path }) => device.read(path) === undefined);
      for (const copy of missing) {
        if (refills) copy.loseBase();
        copy.mayBeHeld ||= refills;
      }
      const lost = copies.filter((copy) => copy.looksLost(device.read(copy.path)));
      const isEmptied = lost.filter(({ path }) => device.read(path) === "").length >= MANY.emptied;
      for (const copy of lost.length >= MANY.lost || isEmptied ? lost : []) {
        copy.mayBeHeld = true;
        // A text that is written over a damaged one removes no line.
        if (copy.shared.startsWith(device.read(copy.path))) copy.loseBase();
      }
      for (const copy of isEmptied ? copies : []) if (copy.isEdited) copy.loseBase();
      // An index that was written while notes were missing removes no line.
      const index = this.#copy(device, INDEX);
      if (index.isEdited && index.text !== undefined && missing.some(({ mayBeHeld }) => mayBeHeld))
        index.loseBase();
    }
    for (const copy of copies) if (copy.isEdited && copy.looksStale(copy.text)) copy.loseBase();
    // Healing deletes nothing: a note that only one side has goes to the other.
    for (const copy of this.#healing.has(device) ? copies : []) {
      if (missing.includes(copy) || this.#server.notes[copy.path] === undefined) copy.loseBase();
    }
    this.#dropUnprovableRemovals();
  }

  /** Changes leave a device. They may arrive at once, later, twice or never. */
  sent(device, changes) {
    for (const { pushId, filePath, content } of changes) {
      if (this.#changes.has(pushId)) continue;
      const copy = this.#copy(device, filePath);
      // A stale file that nobody touched has no reason to travel, and so may bring nothing back.
      const carried = copy.isEdited || this.#healing.has(device) ? tagsIn(content) : [];
      const unknown = without(carried, copy.commonLines(this.#server.texts));
      const ancestors = copy.newestOn(this.#server.texts);
      this.#changes.set(pushId, { copy, content, startedFrom: copy.shared, ancestors, carried, unknown });
    }
  }

  /** The server has answered these changes, and now holds `notes`. */
  arrived(changes, notes) {
    const { accepted, applied, texts } = this.#server;
    const mayAppear = [];
    for (const { pushId } of changes.filter(({ pushId }) => !applied.has(pushId))) {
      const change = this.#changes.get(pushId);
      mayAppear.push(...this.#excuse(change, notes[change.copy.path]));
      applied.add(pushId);
      texts.add(change.content);
      for (const tag of tagsIn(change.content)) accepted.add(tag);
    }
    this.check(notes, mayAppear);
  }

  /** The sender has been answered, or will be when it asks again. */
  answered(changes) {
    for (const { copy, content } of changes.map(({ pushId }) => this.#changes.get(pushId)))
      copy.share(content);
  }

  /** A sync has replaced or removed a file. */
  received(device, path, before) {
    const copy = this.#copy(device, path);
    const text = device.read(path);
    for (const tag of without(tagsIn(before), tagsIn(text))) {
      this.demand(
        this.#removed.has(tag),
        `${tag} was taken off ${device.name}'s disk, though nobody removed it`,
      );
    }
    // A file that was never sent may still be a text that the server has, and so have become a base.
    if (before !== undefined && before !== copy.shared) copy.share(before);
    copy.text = text;
    copy.share(text);
  }

  /** A sync has run to its end, so it has sent all that the owner did to `paths`. */
  synced(device, paths, { missingNotes, sendOnly }) {
    // With nothing new to send, a sync that only sends never hears of a restore.
    if (sendOnly && this.#healing.has(device)) return;
    this.#healing.delete(device);
    for (const copy of paths.map((path) => this.#copy(device, path))) {
      if (copy.mayBeHeld && missingNotes !== "delete") continue;
      const note = this.#server.notes[copy.path];
      for (const tag of tagsIn(note)) {
        this.demand(
          !copy.removals.has(tag),
          `${tag} is still on the server, though ${device.name} removed it and synced`,
        );
      }
      if (copy.text === note && device.read(copy.path) === note) copy.share(note);
    }
  }

  // What the server holds.

  /** Checks the server's notes. Of the removed lines that it did not hold before, only `mayAppear` may be there. */
  check(notes, mayAppear = []) {
    const before = new Set(Object.values(this.#server.notes).flatMap(tagsIn));
    const present = new Set();
    for (const [path, text] of Object.entries(notes)) {
      this.#server.texts.add(text);
      for (const tag of tagsIn(text)) {
        this.demand(
          this.#homes.get(tag) === path,
          `${tag} is in ${path}, but was written in ${this.#homes.get(tag)}`,
        );
        this.demand(!present.has(tag), `${tag} is there twice`);
        this.demand(before.has(tag) || mayAppear.includes(tag), `${tag} came back`);
        present.add(tag);
      }
    }
    for (const tag of this.#server.accepted) {
      this.demand(
        present.has(tag) || this.#removed.has(tag),
        `${tag} was accepted, and is missing from the server`,
      );
    }
    this.#server.notes = notes;

    this.#dropUnprovableRemovals();
    const owed = this.#allCopies.flatMap(({ removals }) => [...removals]);
    for (const tag of without([...present], owed)) if (this.#removed.has(tag)) this.#excused.add(tag);
  }

  /** Once every device has synced, no line may be left on a disk alone. */
  checkAllArrived() {
    for (const tag of this.#homes.keys()) {
      const isAccountedFor = [this.#server.accepted, this.#removed, this.#wiped].some((tags) =>
        tags.has(tag),
      );
      this.demand(isAccountedFor, `${tag} never reached the server`);
    }
  }

  /** Calls off the removals that a change overrules. Returns the lines that it may add, this once. */
  #excuse({ copy, content, startedFrom, ancestors, carried, unknown }, after) {
    const before = this.#server.notes[copy.path];
    if (content === undefined) {
      // A delete yields to an edit that its sender had not seen.
      if (before !== undefined && before !== startedFrom) copy.removals.clear();
      return [];
    }
    // An edit of a deleted note brings back the whole of the sender's text.
    const mayAppear = before === undefined ? carried : unknown;
    const disputed = [
      ...ancestors.flatMap((ancestor) => disputedLines(ancestor, before, content)),
      ...ancestors.flatMap((ancestor) => disputedValues(ancestor, before, content)),
      ...linesAroundUnseenItem(startedFrom, before, after),
    ];
    // A line that was removed while its first push was under way has not returned: the next push must remove it.
    const returned = without(tagsIn(after), tagsIn(before)).filter((tag) => this.#server.accepted.has(tag));
    for (const other of this.#allCopies) {
      for (const tag of [...returned, ...disputed].filter((tag) => this.#removed.has(tag))) {
        other.removals.delete(tag);
        other.returnedUnseen.add(tag);
      }
    }
    return [...mayAppear, ...disputed];
  }

  #dropUnprovableRemovals() {
    for (const copy of this.#allCopies.filter(({ isInDoubt }) => isInDoubt)) {
      for (const tag of without([...copy.removals], copy.commonLines(this.#server.texts)))
        copy.removals.delete(tag);
    }
  }

  #copy = (device, path) => this.#copies.get(device).get(path);
  #copiesOn = (device) => [...this.#copies.get(device).values()];
}
