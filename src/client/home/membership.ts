// Whose credential this machine uses, and what that reaches, as the server last said. It is saved so that a hook knows a
// directory's folders without asking.
import * as v from "valibot";
import { coversProject } from "../../protocol/pattern.js";
import { grantCovers, teamProjectIn } from "../../protocol/people.js";
import { sha256 } from "../../protocol/sha256.js";
import { parseServerUrl } from "../../sdk/server-url.js";
import { recordLapse } from "./lapses.js";
import { readSaved, recallHome, writeSaved } from "./saved-file.js";
import { readDevice, serverUrl } from "./settings.js";
import { savedFolders } from "./state-file.js";

type Env = NodeJS.ProcessEnv;

export type Membership = v.InferOutput<typeof MEMBERSHIP>;
const MEMBERSHIP = v.strictObject({
  /** Empty for the server's owner. */
  person: v.string(),
  /** Patterns for the repositories that have team notes for this person. */
  team: v.array(v.string()),
  /** The credential may not write team notes. */
  readOnly: v.boolean(),
  /** The patterns that the credential itself is confined to. None means every project. */
  projects: v.array(v.string()),
  /** When this machine heard of it. */
  heardAt: v.number(),
});

/** As on a server that has one person. */
export const ALONE: Membership = { person: "", team: [], readOnly: false, projects: [], heardAt: 0 };

/** Whether the key is that of a repository's team notes, and this machine may read them. */
export function isGranted(membership: Membership, key: string): boolean {
  const project = teamProjectIn(key);
  if (project === undefined || !grantCovers(membership, project)) return false;
  return [key, project].some((spelling) => coversProject(membership.projects, spelling));
}

export const mayWrite = (membership: Membership, key: string) =>
  isGranted(membership, key) && !membership.readOnly;

/** A credential at one server. `secret` is a token, or a device's id. */
export interface Holder {
  url: string;
  secret: string;
}

const pathOf = (env: Env, { url, secret }: Holder) =>
  recallHome(env, "membership", `${sha256(`${url}\n${secret}`).slice(0, 32)}.json`);

/** By path, what this process has heard and not saved. */
const unsaved = new Map<string, Membership>();

/** Undefined until the server has said. A damaged file counts as none, since the server is then asked again. */
export function readMembership(env: Env, holder?: Holder): Membership | undefined {
  try {
    const known = holder ?? currentHolder(env);
    const path = known && pathOf(env, known);
    return path ? (unsaved.get(path) ?? readSaved(path, MEMBERSHIP, "remove it")) : undefined;
  } catch {
    return undefined;
  }
}

function currentHolder(env: Env): Holder | undefined {
  const written = serverUrl(env);
  const url = written && parseServerUrl(written, { allowCleartext: true });
  const secret = url && (env.RECALL_TOKEN?.trim() || readDevice(env, url)?.deviceId);
  return url && secret ? { url, secret } : undefined;
}

export function isSameMembership(one: Omit<Membership, "heardAt">, other: Omit<Membership, "heardAt">) {
  const fields = ({ person, team, readOnly, projects }: typeof one) => [person, team, readOnly, projects];
  return JSON.stringify(fields(one)) === JSON.stringify(fields(other));
}

/** Takes in what the server has said. With no team to remember it waits for a sync, so that looking saves nothing. */
export async function hearMembership(
  env: Env,
  holder: Holder,
  heard: Omit<Membership, "heardAt">,
  dryRun = false,
): Promise<void> {
  const known = readMembership(env, holder);
  if (known && isSameMembership(known, heard)) return;
  const membership = { ...heard, heardAt: Date.now() };
  unsaved.set(pathOf(env, holder), membership);
  if (known && !dryRun) await recordLapses(env, known, membership);
  if (!dryRun && (known || heard.person || heard.team.length > 0)) await saveMembership(env, holder);
}

/** In every checkout, since access may be back before one of them next syncs. */
async function recordLapses(env: Env, before: Membership, after: Membership): Promise<void> {
  for (const { folder } of savedFolders(env, () => {}))
    if (mayWrite(before, folder.projectKey) && !mayWrite(after, folder.projectKey))
      await recordLapse(env, folder);
}

/** Writes what has been heard. A failure only means that the server is asked again, and a sync says what is wrong. */
export async function saveMembership(env: Env, holder = currentHolder(env)): Promise<void> {
  const path = holder && pathOf(env, holder);
  const membership = path && unsaved.get(path);
  if (!path || !membership) return;
  await writeSaved(path, membership).then(
    () => unsaved.delete(path),
    () => {},
  );
}
