// A folder's saved edits and open claims, one file each, so that a hook can add one while a sync holds the lock.
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { listDirectory } from "../../platform/files.js";
import { sha256 } from "../../protocol/sha256.js";
import type { SavedEdit } from "../../sync/state.js";
import { readSaved, writeSaved } from "./saved-file.js";
import { editsPath, type Folder } from "./state-file.js";

/** Every sync reads them all. Past this, a folder's further edits go with no session until it has synced. */
export const MAX_SAVED_EDITS = 1000;

/** A session's word that it is about to change some notes. */
export interface Claim {
  id: string;
  session: string;
  /** How those notes' paths end, if each is given a leading slash. */
  endings: string[];
  /** When it was made, and when the tool was last known to be at work, in milliseconds. */
  madeAt: number;
  heardAt: number;
}

const [text, maybeText] = [v.string(), v.optional(v.string())];
const EDIT = v.strictObject({ path: text, before: text, content: maybeText, session: maybeText });
const CLAIM = v.strictObject({
  session: text,
  endings: v.array(text),
  madeAt: v.number(),
  heardAt: v.number(),
});

export const claimId = (session: string, tool: string) =>
  `${sha256(`${session}\0${tool}`).slice(0, 32)}.claim`;

export function editFiles(env: NodeJS.ProcessEnv, folder: Folder) {
  const dir = editsPath(env, folder);
  const idsOf = (kind: string) => listDirectory(dir).filter((id) => id.endsWith(kind));
  const discard = (files: { id: string }[]) => {
    for (const { id } of files) rmSync(join(dir, id), { force: true });
  };

  /** A damaged file is no reason to keep the notes from the server. */
  function readAll<Saved>(kind: string, shape: v.GenericSchema<Saved>) {
    return idsOf(kind).flatMap((id) => {
      try {
        const saved = readSaved(join(dir, id), shape, "remove it");
        return saved ? [{ ...saved, id }] : [];
      } catch {
        discard([{ id }]);
        return [];
      }
    });
  }

  return {
    discard,
    edits: (): SavedEdit[] => readAll(".edit", EDIT),
    claims: (): Claim[] => readAll(".claim", CLAIM).sort((one, other) => one.madeAt - other.madeAt),
    isFull: () => idsOf(".edit").length >= MAX_SAVED_EDITS,
    saveClaim: ({ id, ...claim }: Claim) => writeSaved(join(dir, id), claim),
    saveEdit(edit: Omit<SavedEdit, "id">) {
      // Numbered, since the clock may jump.
      const number = Number.parseInt(idsOf(".edit").at(-1) ?? "0", 10) + 1;
      return writeSaved(join(dir, `${`${number}`.padStart(9, "0")}-${randomUUID()}.edit`), edit);
    },
  };
}
