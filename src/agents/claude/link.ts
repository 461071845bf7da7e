import { join } from "node:path";
import { pairAfresh } from "../../client/workspace/pairing.js";
import { sha256 } from "../../protocol/sha256.js";
import { type Link, readChoices, saveChoices } from "./choices.js";
import { editJson } from "./edit-json.js";
import { isLocalKey } from "./local-key.js";
import { claudeHome, foldPath, type Machine, slugOf } from "./machine.js";
import type { Project } from "./project.js";
import { allRecords, saveRecord } from "./records.js";
import { type Claim, claimDigest, localSettingsFile } from "./settings.js";

/** From now on the checkout, and the notes in its directory, sync under `key`. */
export async function chooseKey(project: Project, key: string, machine: Machine): Promise<void> {
  await addToLink(project, machine, { key });
  await takeNotes({ ...project, key }, machine);
}

/** From now on the notes in the checkout's directory are its project's, whichever they have synced with. */
export async function takeNotes(project: Project, machine: Machine): Promise<void> {
  pairAfresh(project.env, { dir: project.dir, projectKey: project.key });
  await saveRecord(project.dir, project, machine);
}

/** Gives a copied home other `local:` keys than the original has, and returns how many checkouts that concerned. */
export async function renewLocalKeys(machine: Machine, deviceId: string): Promise<number> {
  const renewed = (key: string) =>
    `${key.replace(/-[0-9a-f]{8}$/, "")}-${sha256(`${key}\n${deviceId}`).slice(0, 8)}`;
  const records = allRecords(machine).filter(({ key }) => isLocalKey(key));
  for (const { dir, ...record } of records) {
    pairAfresh(machine.env, { dir, projectKey: renewed(record.key) });
    await saveRecord(dir, { ...record, key: renewed(record.key) }, machine);
  }
  const { links } = readChoices(machine);
  for (const link of Object.values(links)) if (link.key && isLocalKey(link.key)) link.key = renewed(link.key);
  if (records.length > 0) await saveChoices(machine, { links });
  return records.length;
}

export function trustClaims(project: Project, claims: Claim[], machine: Machine): Promise<void> {
  return addToLink(project, machine, { trusted: claims.map(claimDigest) });
}

/** Tells Claude Code to keep this checkout's memory in a new directory, and leaves the old one as it is. */
export async function moveToOwnDirectory(project: Project, machine: Machine): Promise<void> {
  const { root, remote, host, key } = project;
  const name = `${slugOf(root)}-${sha256([root, host, remote || key].join("\n")).slice(0, 8)}`;
  const autoMemoryDirectory = join(claudeHome(machine), "projects", name, "memory");
  editJson(localSettingsFile(root), (settings) => ({ ...settings, autoMemoryDirectory }));
  await trustClaims(project, [{ name: "autoMemoryDirectory", value: autoMemoryDirectory }], machine);
}

function addToLink(
  { root, remote, link: known }: Project,
  machine: Machine,
  more: Partial<Link>,
): Promise<void> {
  const { links } = readChoices(machine);
  const id = foldPath(root, machine);
  const link = { ...known, remote };
  const trusted = more.trusted ? [...new Set([...(link.trusted ?? []), ...more.trusted])] : link.trusted;
  return saveChoices(machine, { links: { ...links, [id]: { ...link, ...more, trusted } } });
}
