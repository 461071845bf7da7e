import * as v from "valibot";
import { placeOf } from "../../platform/files.js";
import { OUTSIDE_NAMES, type OutsideName } from "../folder-kinds.js";
import { readSaved, recallHome, writeSaved } from "./saved-file.js";

type Env = NodeJS.ProcessEnv;

/** By the agent's configuration directory, since somebody who keeps two wants them apart. */
const SAVED = v.strictObject({ also: v.record(v.string(), v.array(v.picklist(OUTSIDE_NAMES))) });

function readAll(env: Env) {
  return readSaved(recallHome(env, "also.json"), SAVED, "remove it, and run 'recall init --also' again")
    ?.also;
}

/** The outside folders that the owner has turned on here. */
export function readAlso(env: Env, configDir: string): OutsideName[] {
  return readAll(env)?.[placeOf(configDir)] ?? [];
}

export function saveAlso(env: Env, configDir: string, names: OutsideName[]): Promise<void> {
  return writeSaved(recallHome(env, "also.json"), { also: { ...readAll(env), [placeOf(configDir)]: names } });
}
