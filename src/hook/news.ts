// What a session is told of notes that others have changed.
import { join } from "node:path";
import { type Folder, shownPath } from "../client/home/state-file.js";
import { type News, newsIn } from "../client/workspace/news.js";
import type { Workspace } from "../client/workspace/workspace.js";
import type { Writer, Writers } from "../client/workspace/writers.js";
import { count, printable, someOf } from "../platform/text.js";
import { TEAM_FOLDER } from "../protocol/people.js";
import type { HookAnswer, HookCall } from "./event.js";
import type { heardBy } from "./heard.js";

/** The notes that are named, and the writers of each. The others are counted. */
const MAX_NOTES = 8;
const MAX_WRITERS = 3;
/** More writers are named, up to this many, if otherwise a person would be left out. */
const MAX_PEOPLE = 8;
/** A name is somebody's text, and must not crowd out the rest. */
const MAX_NAME_CHARACTERS = 120;
/** As much of a session's id as `recall undo --session` needs. */
const SESSION_CHARACTERS = 8;

type Item = News["notes"][number] & Partial<Writers> & { folder: Folder };

/** Tells what is new in those folders. If the server does not list the writers in time, only the last is named. */
export async function tellNews(
  call: HookCall,
  workspace: Workspace,
  heard: ReturnType<typeof heardBy>,
  { folders, signal }: { folders: Folder[]; signal: AbortSignal },
): Promise<HookAnswer> {
  const news = folders.map((folder) => newsIn(workspace.env, folder, heard.upTo(folder), call.sessionId));
  // What steers a session unasked is named first.
  const all = news
    .flatMap(({ folder, notes }) => notes.map((note): Item => ({ ...note, folder })))
    .sort((one, other) => Number(!one.folder.isAnnounced) - Number(!other.folder.isAnnounced));
  const named = await withWriters(call, workspace, all.slice(0, MAX_NOTES), signal);
  const hasMore = news.some(({ hasMore }) => hasMore);
  const announced = all.filter(({ folder }) => folder.isAnnounced);
  const lines = (items: Item[], isCut: boolean) => [
    ...named.filter((item) => items.includes(item)).map((item) => lineFor(item, call.sessionId)),
    ...others(items.filter((item) => !named.includes(item)).length, isCut),
  ];
  const isAnnouncedCut = news.some(({ folder, hasMore }) => folder.isAnnounced && hasMore);
  const said = all.length > 0 || hasMore ? [headingFor(call, workspace, all), ...lines(all, hasMore)] : [];
  return {
    context: said.join("\n- ") || undefined,
    warnings: announced.length > 0 ? [lines(announced, isAnnouncedCut).join("; ")] : [],
    async onTold() {
      for (const { folder, upTo, notes } of news) {
        heard.advance(folder, upTo);
        // The next session is told again, if this one could not learn all the writers.
        if (folder.isAnnounced && notes.length > 0 && named[0]?.writers) heard.markAnnounced(folder, upTo);
      }
      heard.save();
    },
  };
}

async function withWriters(call: HookCall, { env }: Workspace, items: Item[], signal: AbortSignal) {
  if (items.length === 0) return items;
  const { findWriters } = await call.loadSync(call.event);
  const notes = items.map(({ folder, path, from }) => ({
    projectKey: folder.projectKey,
    filePath: path,
    from,
  }));
  const found = await findWriters(env, notes, signal).catch(() => []);
  return items.map((item, at) => Object.assign(item, found[at]));
}

function headingFor({ caller }: HookCall, { dir }: Workspace, items: Item[]): string {
  const outside = [...new Set(items.flatMap(({ folder }) => (folder.isOutside ? folder : [])))];
  const places = outside.map(({ name, dir }) => ` ${name}/ is ${join(dir, "/")}.`).join("");
  const where = caller === "claude" ? ` Paths are in ${dir}.${places}` : "";
  return `Recall: others have changed these memory notes. Read one again before you rely on it or write to it.${where}`;
}

function others(more: number, isCut: boolean): string[] {
  if (isCut)
    return [
      `${more > 0 ? `at least ${count(more, "other note")}` : "perhaps other notes too"}: 'recall log' lists them`,
    ];
  return more > 0 ? [`${count(more, "other note")}: 'recall log' lists them`] : [];
}

function quoted(name: string): string {
  const shown =
    [...name].length > MAX_NAME_CHARACTERS ? `${[...name].slice(0, MAX_NAME_CHARACTERS).join("")}…` : name;
  return printable(JSON.stringify(shown));
}

function lineFor(
  { folder, path, from, isGone, writers, lastWriter, hasMore, renamedFrom }: Item,
  session: string,
): string {
  const moved =
    renamedFrom && !isGone && !from && `was renamed from ${quoted(shownPath(folder, renamedFrom))}`;
  const gone = renamedFrom === path ? "was renamed" : "was deleted";
  const what = moved || (isGone ? gone : from ? "was changed" : "was added");
  const all = (writers ?? (lastWriter ? [lastWriter] : [])).filter((writer) => writer.session !== session);
  const people = all.filter((writer) => writer === all.find(({ person }) => person === writer.person));
  const names = [...new Set([...people, ...all])].map((writer) => nameOf(writer, folder));
  const most = Math.min(Math.max(people.length, MAX_WRITERS), MAX_PEOPLE);
  const by = `${writers ? "" : ", last"} by ${someOf(names, most)}${hasMore ? " and earlier writers" : ""}`;
  const who = names.length > 0 ? by : "";
  return `${quoted(shownPath(folder, path))} ${what}${who}`;
}

function nameOf({ person, sourceEnv, session }: Writer, { name }: Folder): string {
  // Two people may each have a machine of that name.
  const isOwner = name === TEAM_FOLDER && !person && sourceEnv !== "";
  const where = [isOwner ? "owner" : person, sourceEnv].filter(Boolean).map(quoted).join(" on ");
  const run = session && `session ${quoted(session.slice(0, SESSION_CHARACTERS))}`;
  return where && run ? `${where} (${run})` : where || run || "an unnamed writer";
}
