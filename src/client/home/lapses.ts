// Whoever cannot write to the team's notes may treat their copy as their own: edit it, add to it or remove it. None of
// that is meant for the team, so a lapse is remembered past its end, until the folder agrees with the server again.
import { existsSync, rmSync } from "node:fs";
import { writeSaved } from "./saved-file.js";
import { type Folder, statePath } from "./state-file.js";

type Env = NodeJS.ProcessEnv;

const pathOf = (env: Env, folder: Folder) => statePath(env, folder, "membership");

export const hasLapsed = (env: Env, folder: Folder) => existsSync(pathOf(env, folder));

export async function recordLapse(env: Env, folder: Folder): Promise<void> {
  if (!hasLapsed(env, folder)) await writeSaved(pathOf(env, folder), { lapsed: folder.projectKey });
}

export const forgetLapse = (env: Env, folder: Folder) => rmSync(pathOf(env, folder), { force: true });
