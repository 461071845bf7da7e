// What the server holds, for a person who wants to look at it or take it away.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { File, Project } from "../../../../gen/recall/v1/file_pb.js";
import { listDirectory } from "../../../platform/files.js";
import { sha256 } from "../../../protocol/sha256.js";
import type { RecallClient } from "../../../sdk/client.js";
import { allItems } from "../../../sdk/pages.js";
import { withServer } from "../../server.js";
import { diskOf, type Target } from "../workspace.js";
import { createLayout } from "./layout.js";
import { type Entry, writeRepository } from "./repository.js";

type Env = NodeJS.ProcessEnv;
type Sync = RecallClient["sync"];
type Layout = ReturnType<typeof createLayout>;

/** A long history may meet the server's rate limit more than once. */
const PATIENTLY = { retries: 20 };

const allProjects = (sync: Sync) => allItems("projects", (pageToken) => sync.listProjects({ pageToken }));

export const listProjects = (env: Env): Promise<Project[]> =>
  withServer(env, ({ client }) => allProjects(client.sync));

/** With the deleted ones. Throws if the server has no such project. */
export async function listNotes({ env, projectKey }: Target): Promise<File[]> {
  const files = await withServer(env, ({ client }) =>
    allItems("files", (pageToken) => client.sync.listFiles({ projectKey, pageToken })),
  );
  if (files.length > 0) return files;
  throw new Error(
    `the server has no notes for ${projectKey}; 'recall projects' lists the projects that it has`,
  );
}

export interface ExportChoices {
  /** Missing for every project that this machine may read. */
  projectKey?: string;
  git?: boolean;
}

export interface Exported {
  projects: number;
  notes: number;
  commits?: number;
  /** The notes that are not at `KEY/PATH`, since the disk or another note was in the way. */
  moved: { projectKey: string; filePath: string; place: string }[];
}

/** Writes the notes under `dir`, which must be empty, so that nothing is overwritten and no link leads out of it. */
export async function exportNotes(env: Env, dir: string, choices: ExportChoices): Promise<Exported> {
  if (listDirectory(dir).length > 0) throw new Error(`${dir} is not empty; name a new or empty directory`);
  const { projectKey, git } = choices;
  if (projectKey) await listNotes({ env, projectKey, folders: [], idle: [] });
  return withServer(
    env,
    async ({ client: { sync } }) => {
      const keys = projectKey ? [projectKey] : (await allProjects(sync)).map(({ projectKey }) => projectKey);
      const layout = createLayout(keys, diskOf(env, { dir }).rules);
      const exported: Exported = { projects: keys.length, notes: 0, moved: [] };
      mkdirSync(dir, { recursive: true, mode: 0o700 });
      for (const key of keys) {
        for (const [filePath, content] of await readNotes(sync, key)) {
          const place = layout(key, filePath);
          mkdirSync(dirname(join(dir, place)), { recursive: true });
          writeFileSync(join(dir, place), content, { flag: "wx" });
          exported.notes++;
          if (place !== `${key}/${filePath}`) exported.moved.push({ projectKey: key, filePath, place });
        }
      }
      if (!git) return exported;
      return { ...exported, commits: await writeRepository(dir, env, readHistory(sync, keys, layout)) };
    },
    PATIENTLY,
  );
}

function checked(content: string | undefined, { filePath, sha256: hash }: Pick<File, "filePath" | "sha256">) {
  if ((content === undefined ? "" : sha256(content)) === hash) return content;
  throw new Error(
    `the server's text of ${filePath} does not match its hash; try again, and tell whoever runs the server`,
  );
}

async function readNotes(sync: Sync, projectKey: string): Promise<Map<string, string>> {
  const notes = new Map<string, string>();
  for (let [cursor, hasMore] = [0n, true]; hasMore; ) {
    const page = await sync.pull({ projectKey, cursor });
    // A note that changes meanwhile comes again on a later page.
    for (const file of page.files) {
      const content = checked(file.content, file);
      if (content === undefined) notes.delete(file.filePath);
      else notes.set(file.filePath, content);
    }
    ({ cursor, hasMore } = page);
  }
  return notes;
}

/** Every version of those projects, in no order. */
async function* readHistory(sync: Sync, keys: string[], layout: Layout): AsyncIterable<Entry> {
  for (const projectKey of keys) {
    let pageToken = "";
    do {
      const { versions, texts, nextPageToken } = await sync.listVersions({
        projectKey,
        pageToken,
        withTexts: true,
      });
      if (texts.length < versions.length)
        throw new Error("the server is too old for this; upgrade the server");
      for (const [at, version] of versions.entries()) {
        const { filePath, renamedFrom, renamedTo } = version;
        // The delete that a rename leaves at the old path is part of the rename's commit.
        if (renamedTo) continue;
        const [place, movedFrom] = [
          layout(projectKey, filePath),
          renamedFrom && layout(projectKey, renamedFrom),
        ];
        const text = texts[at]?.content;
        yield { version, place, movedFrom, content: text === undefined ? undefined : checked(text, version) };
      }
      pageToken = nextPageToken;
    } while (pageToken !== "");
  }
}
