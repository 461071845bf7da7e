// Whether a checkout's survey of the server is done. A hook asks this before it loads the SDK.
import * as v from "valibot";
import { readSaved, writeSaved } from "../../client/home/saved-file.js";
import { serverUrl } from "../../client/home/settings.js";
import { statePath } from "../../client/home/state-file.js";
import { showRemote } from "../../protocol/remotes.js";
import { sha256 } from "../../protocol/sha256.js";
import type { Project } from "./project.js";

const SURVEYED = v.strictObject({ sha256: v.string() });

const fileOf = ({ env, dir, key }: Project) => statePath(env, { dir, projectKey: key }, "surveyed");
const digestOf = ({ env, remotes }: Project) =>
  sha256([serverUrl(env), ...remotes.all.map(showRemote)].join("\n"));

export function isSurveyed(project: Project): boolean {
  try {
    return readSaved(fileOf(project), SURVEYED, "remove it")?.sha256 === digestOf(project);
  } catch {
    // Another survey replaces a damaged record.
    return false;
  }
}

export const markSurveyed = (project: Project) => writeSaved(fileOf(project), { sha256: digestOf(project) });
