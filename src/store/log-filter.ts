import type { Fact, Selection } from "../audit/facts.js";
import { invalid } from "../protocol/refusal.js";
import { leavesBefore } from "./audit-log.js";
import { credentialsCalled } from "./leaf-links.js";
import { selectLeaves } from "./log-index.js";
import type { FileRef } from "./note-ids.js";
import { projectKeys } from "./projects.js";
import { sessionsStartingWith } from "./sessions.js";
import type { Reader } from "./sql.js";

/** A question to the log. What is empty or missing asks for nothing. */
export interface LogFilter {
  device: string;
  projectKey: string;
  filePath: string;
  person: string;
  session: string;
  actions: string[];
  /** In milliseconds. Both ends count. */
  since?: number;
  until?: number;
  start: number;
  end: number;
}

/** Each costs a look-up in every turn of the search. */
const MAX_RENAMES = 1000;

/** The leaves that answer a filter, newest first, out of a log of `size` leaves. */
export async function* filterLog(db: Reader, size: number, filter: LogFilter) {
  const { device, projectKey, filePath, person, session, actions, since, until } = filter;
  const start = Math.max(filter.start, since === undefined ? 0 : leavesBefore(db, size, since));
  const end = Math.min(filter.end, until === undefined ? size : leavesBefore(db, size, until + 1));

  const groups: Fact[][] = [];
  if (actions.length > 0) groups.push(actions.map((action): Fact => `action ${action}`));
  if (person) groups.push([`person ${person.normalize("NFC")}`]);
  if (session) groups.push([`session ${wholeSession(db, session)}`]);
  if (device) {
    const name = device.normalize("NFC");
    groups.push([name, ...credentialsCalled(db, name)].map((id): Fact => `credential ${id}`));
  }

  const places = [{ start: 0, end: size, groups: groupsOf({ projectKey, filePath }) }];
  if (filePath) places.push(...(await otherNames(db, size, { projectKey, filePath })));
  yield* selectLeaves(
    db,
    places.map((place) => ({
      start: Math.max(start, place.start),
      end: Math.min(end, place.end),
      groups: [...groups, ...place.groups],
    })),
  );
}

/** A session may be named by the start of its id. */
function wholeSession(db: Reader, prefix: string): string {
  const [id = prefix, other] = new Set(
    sessionsStartingWith(db, prefix, projectKeys(db)).map(({ session }) => session),
  );
  if (other) throw invalid("several sessions start that way; give more of the id");
  return id;
}

function groupsOf({ projectKey, filePath }: FileRef): Fact[][] {
  const groups: Fact[][] = [];
  if (projectKey) groups.push([`project ${projectKey}`]);
  if (filePath) groups.push([`path ${filePath}`]);
  return groups;
}

/** A note got another path, or its project another key. */
interface Rename {
  seq: number;
  from: FileRef;
  to: FileRef;
}

const isSame = (a: FileRef, b: FileRef) => a.projectKey === b.projectKey && a.filePath === b.filePath;

/**
 * What the notes at a path were called before they came there, and what the last of them was called after it left,
 * each with the part of the log in which it had that name. The log says this itself, so it holds for a project that
 * has been removed too.
 */
async function otherNames(db: Reader, size: number, asked: FileRef): Promise<Selection[]> {
  const select = (groups: Fact[][]) => selectLeaves(db, [{ start: 0, end: size, groups }]);
  const known = new Map<string, Rename[]>();
  const names: Selection[] = [];

  function keep<Item>(items: Item[], item: Item): void {
    if (items.push(item) > MAX_RENAMES)
      throw invalid(`that note was renamed over ${MAX_RENAMES} times; filter by its project instead`);
  }

  /** The renames to and from a place, newest first. With no project's key, those of its path in any project. */
  async function renamesAt({ projectKey, filePath }: FileRef): Promise<Rename[]> {
    const key = JSON.stringify([projectKey, filePath]);
    const renames = known.get(key) ?? [];
    if (known.has(key)) return renames;
    known.set(key, renames);

    const inProject = groupsOf({ projectKey, filePath: "" });
    for await (const { leaf } of select([[`rename ${filePath}`], ...inProject])) {
      const at = (path: unknown) => ({
        projectKey: String(leaf.subject.project_key),
        filePath: String(path),
      });
      keep(renames, { seq: leaf.seq, from: at(leaf.subject.renamed_from), to: at(leaf.subject.file_path) });
    }
    if (!projectKey) return renames;
    for await (const { leaf } of select([["action project_rename", "action admin_rename"], ...inProject])) {
      const under = (key: unknown) => ({ projectKey: String(key), filePath });
      keep(renames, { seq: leaf.seq, from: under(leaf.subject.from), to: under(leaf.subject.to) });
    }
    return renames.sort((a, b) => b.seq - a.seq);
  }

  async function traceBack({ from: place, seq: end }: Rename): Promise<void> {
    const earlier = (await renamesAt(place)).filter(({ seq }) => seq < end);
    // Whatever was at that place before the last departure was another note.
    const start = earlier.find(({ from }) => isSame(from, place))?.seq ?? 0;
    keep(names, { start, end, groups: groupsOf(place) });
    for (const arrival of earlier) if (arrival.seq > start) await traceBack(arrival);
  }

  async function departureAfter(place: FileRef, start: number): Promise<Rename | undefined> {
    return (await renamesAt(place)).findLast(({ from, seq }) => seq > start && isSame(from, place));
  }

  async function traceOn({ to: place, seq: start }: Rename): Promise<void> {
    const departure = await departureAfter(place, start);
    keep(names, { start, end: departure?.seq ?? size, groups: groupsOf(place) });
    if (departure) await traceOn(departure);
  }

  async function lastWriteAt(place: FileRef): Promise<number | undefined> {
    for await (const { leaf } of select([
      ["action push", "action restore", "action undo", "action file_set"],
      ...groupsOf(place),
    ]))
      if (!leaf.subject.history_only) return leaf.seq;
    return undefined;
  }

  const projects = new Set([asked.projectKey, ...(await renamesAt(asked)).map(({ to }) => to.projectKey)]);
  projects.delete("");
  for (const projectKey of projects) {
    const place = { projectKey, filePath: asked.filePath };
    for (const rename of await renamesAt(place)) if (isSame(rename.to, place)) await traceBack(rename);
    const written = (await lastWriteAt(place)) ?? size;
    const departure = await departureAfter(place, written);
    if (departure) await traceOn(departure);
  }
  return names;
}
