// Two people's keys have the same spelling on a client, so a directory also remembers whose notes it holds.
import * as v from "valibot";
import { readSaved, writeSaved } from "./saved-file.js";
import { type Folder, statePath } from "./state-file.js";

type Env = NodeJS.ProcessEnv;

const SAVED = v.strictObject({ person: v.string() });

const pathOf = (env: Env, dir: string) => statePath(env, { dir, projectKey: "" }, "person");

/** The member that a directory syncs as, or "" if it was handed to the owner. The owner's usually have no record. */
export function readPerson(env: Env, { dir }: Pick<Folder, "dir">): string | undefined {
  return readSaved(pathOf(env, dir), SAVED, "remove it, and run 'recall connect --adopt'")?.person;
}

export const savePerson = (env: Env, { dir }: Pick<Folder, "dir">, person: string) =>
  writeSaved(pathOf(env, dir), { person });
