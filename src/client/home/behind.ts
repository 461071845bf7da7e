// Every answer of the server names its version, so a session's start knows without asking when this client is behind.
import * as v from "valibot";
import { DAY_MS } from "../../platform/clock.js";
import { isEarlier, VERSION } from "../../protocol/version.js";
import { readSaved, recallHome, writeSaved } from "./saved-file.js";

const QUIET_MS = 7 * DAY_MS;
const TOLD = v.strictObject({ toldAt: v.number() });

/** What to tell the person if the server is later than this client, at most once a week. It never throws. */
export async function sayIfBehind(env: NodeJS.ProcessEnv, server: string | undefined, now: number) {
  if (!server || !/^\d[\w.+-]{0,31}$/.test(server) || !isEarlier(VERSION, server)) return undefined;
  const file = recallHome(env, "behind.json");
  try {
    // A time in the future is from a clock that has since been set back.
    if (Math.abs(now - toldAt(file)) < QUIET_MS) return undefined;
    await writeSaved(file, { toldAt: now });
  } catch {
    // It would otherwise be said in every session.
    return undefined;
  }
  return `this machine has Recall ${VERSION}, and the server ${server}; run 'recall upgrade'`;
}

function toldAt(file: string): number {
  try {
    return readSaved(file, TOLD, "remove it")?.toldAt ?? 0;
  } catch {
    return 0;
  }
}
