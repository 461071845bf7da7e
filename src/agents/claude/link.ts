import { join } from "node:path";
import { pairAfresh } from "../../client/workspace/pairing.js";
import { sha256 } from "../../protocol/sha256.js";
import { type Link, readChoices, saveChoices } from "./choices.js";
import { editJson } from "./edit-json.js";
import { claudeHome, foldPath, type Machine, slugOf } from "./machine.js";
import type { Project } from "./project.js";
import { saveRecord } from "./records.js";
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
