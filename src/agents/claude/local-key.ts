// A checkout with no origin has nothing that other machines could know it by, so its key is made up here.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { holdsNotes } from "../../client/workspace/workspace.js";
import { shellWord } from "../../platform/text.js";
import { sha256 } from "../../protocol/sha256.js";
import { inodeOf } from "./checkout.js";
import type { Machine } from "./machine.js";
import { allRecords, type CheckoutRecord, type Records } from "./records.js";

const MAX_NAMED = 3;

export const isLocalKey = (key: string) => key.startsWith("local:");

/** Two machines can hold unrelated work at one path, so the key tells machines apart too. */
export function localKey(root: string, { before, others }: Records, machine: Machine): string {
  // A machine's name can change, as a container's does each time, so the first key is kept.
  if (before && isLocalKey(before.key)) return before.key;
  const inode = inodeOf(root);
  const same = others.find((other) => isLocalKey(other.key) && other.root === root && other.inode === inode);
  if (same) return same.key;

  const keyFrom = (...parts: unknown[]) =>
    `local:${basename(root).toLowerCase()}-${sha256(parts.join("\n")).slice(0, 8)}`;
  const key = keyFrom(machine.name, root);
  return others.some((other) => other.key === key) ? keyFrom(machine.name, root, inode) : key;
}

const NO_ORIGIN =
  "with no origin remote here, these notes reach no other machine; add one, or run 'recall link KEY'";

/** What to tell the owner about a checkout that is new here. */
export function firstHints(checkout: CheckoutRecord, machine: Machine): string[] {
  return [
    ...formerPlaces(checkout, machine),
    ...(isLocalKey(checkout.key) && !checkout.remote ? [NO_ORIGIN] : []),
  ];
}

/** Claude Code starts a checkout that was moved on an empty directory. This names the places that it may have left. */
export function formerPlaces({ root, key }: CheckoutRecord, machine: Machine): string[] {
  const inode = inodeOf(root);
  const isLocal = isLocalKey(key);
  const all = allRecords(machine);
  const isGone = (record: CheckoutRecord) => !existsSync(record.root);
  const isOrphan = ({ key }: CheckoutRecord) => all.filter((record) => record.key === key).every(isGone);
  const candidates = all.filter(
    (record) => record.remote === "" && record.root !== root && record.key !== key,
  );
  const moved = candidates.filter((record) => record.inode !== undefined && record.inode === inode);
  // A move to another disk changes the inode, and the first release saved none.
  const likely = candidates.filter(
    (record) =>
      isOrphan(record) &&
      ((isLocal && record.inode === undefined) || basename(record.root) === basename(root)),
  );
  function remedy({ key: former, dir }: CheckoutRecord & { dir: string }): string {
    if (isLocal) return `get those that have synced with: recall link ${shellWord(former)}`;
    const [from, to] = [`--dir ${shellWord(dir)}`, shellWord(key)];
    return `bring them here with: recall link ${to} ${from} && recall sync ${from} --project ${to}`;
  }
  return (moved.length > 0 ? moved : likely)
    .filter(({ dir }) => holdsNotes(machine.env, { dir }))
    .slice(0, MAX_NAMED)
    .map(
      (was) =>
        `if this checkout was moved from ${was.root}, its notes are still in ${was.dir}; ${remedy(was)}`,
    );
}
