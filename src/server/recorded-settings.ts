import { dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { readText } from "../platform/files.js";
import { parseJson } from "../protocol/json.js";
import { IN_MEMORY } from "../store/database.js";
import { followLinks } from "../store/database-files.js";
import type { Config } from "./config.js";

// A host command does not get the server's environment, so the server writes down what such a command must know.
// That goes in a file beside the database: a row would be lost with the database, and set back by a restore.

const RECORDED = z.object({
  /** Missing for the default, which must follow the database if its directory is moved or mounted elsewhere. */
  backupDir: z.string().optional(),
  backupKeep: z.int().min(1),
  /** Whether RECALL_TOKEN is set, so that no generated token is in use. */
  hasOwnToken: z.boolean(),
});

type RecordedSettings = z.infer<typeof RECORDED>;

const pathFor = (dbPath: string) => `${followLinks(dbPath)}-settings.json`;

export const defaultBackupDir = (dbPath: string) => resolve(join(dirname(dbPath), "backups"));

/** The caller must hold the server lock. It writes only a change, so that it needs no room on a full disk. */
export function recordSettings({ dbPath, backup, token }: Config): void {
  if (dbPath === IN_MEMORY) return;
  const dir = resolve(backup.dir);
  const settings: RecordedSettings = {
    backupDir: dir === defaultBackupDir(dbPath) ? undefined : dir,
    backupKeep: backup.keep,
    hasOwnToken: token !== undefined,
  };
  const text = `${JSON.stringify(settings, null, 2)}\n`;
  if (readText(pathFor(dbPath)) !== text) writeFileAtomic.sync(pathFor(dbPath), text, { mode: 0o600 });
}

/** What the server last started with, if it has started here. */
export function recordedSettings(dbPath: string): RecordedSettings | undefined {
  const text = readText(pathFor(dbPath));
  if (text === undefined) return undefined;
  const { data } = RECORDED.safeParse(parseJson(text));
  if (!data) throw new Error(`${pathFor(dbPath)} is damaged; restart the server, which writes it again`);
  return data;
}
