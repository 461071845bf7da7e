import type { File, Version } from "../../gen/recall/v1/file_pb.js";
import { type Follower, type FollowOptions, follow } from "./follow.js";
import { refuseUnknownOptions } from "./misspellings.js";
import { checkName, findFile, noteAt, type OpenProject } from "./open-project.js";
import { allItems } from "./pages.js";
import { checkText, RecallError } from "./recall-error.js";
import { type Edit, update } from "./update.js";

/** The most that the server allows. */
const SEARCH_PAGE_SIZE = 100;

export interface ProjectOptions {
  /** The name that history shows for writes made with a token. A device's writes always carry its own. */
  sourceEnv?: string;
  /** The agent session that the writes are credited to, by which they can be found and undone. */
  session?: string;
}

interface Cancellable {
  signal?: AbortSignal;
}

/** One project's notes. Texts go in and come out byte for byte, and every result is plain data. */
export interface ProjectNotes {
  /** The note's text, or undefined if there is no such note. */
  read(path: string, options?: Cancellable): Promise<string | undefined>;
  /** Every note, in order of path, without its text. */
  list(options?: Cancellable): Promise<NoteEntry[]>;
  /** Makes `text` the note, whatever it holds. What it held stays in its history. */
  set(path: string, text: string, options?: Cancellable): Promise<Written>;
  /** Adds `text` at the end, on a line of its own, and creates the note if need be. */
  append(path: string, text: string, options?: Cancellable): Promise<Written>;
  /**
   * Replaces the note by what `edit` makes of its text, which is "" for a missing note. If someone else writes
   * meanwhile, `edit` runs again on their text, so it should do nothing but compute. One result is stored, or none.
   * It follows a note that is renamed meanwhile, and resolves to the path and the text that the note then has.
   */
  update(path: string, edit: Edit, options?: Cancellable): Promise<{ path: string; text: string }>;
  /** Deletes the note, if there is one. Its history stays. */
  remove(path: string, options?: Cancellable): Promise<Written>;
  /** The notes that hold every word of `text`, best first. */
  search(text: string, options?: Cancellable): Promise<NoteMatch[]>;
  /** The note's versions, newest first. */
  history(path: string, options?: Cancellable): Promise<NoteVersion[]>;
  /** The text of a version from `history`, or undefined for a delete. */
  readVersion(id: string, options?: Cancellable): Promise<string | undefined>;
  /** Gives every note, then each change, through any outage. It ends when you leave the loop, abort or close. */
  follow(options?: FollowOptions): Follower;
}

export interface Written {
  path: string;
  updatedAt: string;
}

export interface NoteEntry extends Pick<File, "sizeBytes" | "sourceEnv" | "updatedAt" | "clash"> {
  path: string;
}

export interface NoteMatch {
  path: string;
  /** At most five, counted from 1 and cut to about 240 characters. */
  lines: { number: number; text: string }[];
}

export interface NoteVersion
  extends Pick<Version, "kind" | "sizeBytes" | "sourceEnv" | "createdAt" | "renamedFrom"> {
  id: string;
  path: string;
  /** Missing if its writer named none. */
  session?: string;
  /** The member who wrote it. Missing for the server's owner. */
  person?: string;
}

export function notesOf(project: OpenProject): ProjectNotes {
  const { sync, projectKey, sourceEnv, session } = project;
  checkName("the project's key", projectKey);

  async function push(
    path: string,
    change: { content?: string; deleted?: true },
    signal?: AbortSignal,
  ): Promise<Written> {
    const { updatedAt } = await sync.push(
      { ...noteAt(project, path), sourceEnv, session, ...change },
      { signal },
    );
    return { path, updatedAt };
  }

  async function write(how: "replace" | "append", path: string, content: string, signal?: AbortSignal) {
    checkText("the text", content);
    await project.requireWrites(signal);
    return push(path, { content, [how]: true }, signal);
  }

  return {
    read: async (path, options) => (await findFile(project, path, signalOf(options)))?.content,
    set: async (path, text, options) => write("replace", path, text, signalOf(options)),
    append: async (path, text, options) => write("append", path, text, signalOf(options)),
    update: async (path, edit, options) => update(project, path, edit, signalOf(options)),
    remove: async (path, options) => push(path, { deleted: true }, signalOf(options)),
    follow: (options) => follow(project, options),

    async list(options) {
      const signal = signalOf(options);
      const files = await allItems("files", (pageToken) =>
        sync.listFiles({ projectKey, pageToken }, { signal }),
      );
      return files.filter(({ deleted }) => !deleted).map(toEntry);
    },

    async search(text, options) {
      const signal = signalOf(options);
      const matches = await allItems("matches", (pageToken) =>
        sync.search({ projectKey, text, pageSize: SEARCH_PAGE_SIZE, pageToken }, { signal }),
      );
      return matches.map(({ filePath, lines }) => ({
        path: filePath,
        lines: lines.map(({ number, text }) => ({ number, text })),
      }));
    },

    async history(path, options) {
      const signal = signalOf(options);
      const versions = await allItems("versions", (pageToken) =>
        sync.listVersions({ ...noteAt(project, path), pageToken }, { signal }),
      );
      return versions.map(toNoteVersion);
    },

    async readVersion(id, options) {
      const signal = signalOf(options);
      if (!/^\d+$/.test(id))
        throw new RecallError("invalid_argument", "give the id of a version from history()");
      return (await sync.getVersion({ projectKey, versionId: BigInt(id) }, { signal })).content;
    },
  };
}

/** Any other option, such as a `session` for one write or a `version` to read, would be dropped unseen. */
function signalOf({ signal, ...unknown }: Cancellable = {}): AbortSignal | undefined {
  refuseUnknownOptions(unknown, ["signal"]);
  return signal;
}

function toEntry({ filePath, sizeBytes, sourceEnv, updatedAt, clash }: File): NoteEntry {
  return { path: filePath, sizeBytes, sourceEnv, updatedAt, clash };
}

function toNoteVersion({
  id,
  filePath,
  kind,
  sizeBytes,
  sourceEnv,
  createdAt,
  renamedFrom,
  session,
  person,
}: Version): NoteVersion {
  return {
    id: `${id}`,
    path: filePath,
    kind,
    sizeBytes,
    sourceEnv,
    createdAt,
    ...(renamedFrom && { renamedFrom }),
    ...(session && { session }),
    ...(person && { person }),
  };
}
