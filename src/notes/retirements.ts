import type { AuditEvent } from "../audit/actions/index.js";
import { findEvents } from "../store/audit-log.js";
import { hasFiles } from "../store/files.js";
import { dropProjectRows, findRetired, moveProjectRows, reopen, retire } from "../store/projects.js";
import type { Transaction } from "../store/transaction.js";
import { removeProject, renameProject, reopenProject } from "./projects.js";

// A restore must not bring a removed or renamed key back to life: the machines that still use it would upload to it.

export const PROJECT_ACTIONS = [
  "project_remove",
  "project_rename",
  "project_reopen",
  "project_restore",
] as const;

type ProjectEvent = Extract<AuditEvent, { action: (typeof PROJECT_ACTIONS)[number] }>;

const isProjectEvent = (event: AuditEvent): event is ProjectEvent =>
  PROJECT_ACTIONS.some((action) => action === event.action);

const keysOf = ({ action, subject }: ProjectEvent) =>
  action === "project_rename" ? [subject.from, subject.to] : [subject.project_key];

/** Repeats, in a restored snapshot, what was done to projects' keys since. `later` is oldest first. */
export function retireAgain(tx: Transaction, later: AuditEvent[]): void {
  const events = withoutRepeats(tx, later.filter(isProjectEvent));
  for (const [index, { action, subject }] of events.entries()) {
    if (action === "project_rename") {
      renameAgain(tx, subject.from, subject.to, subject.backup);
      continue;
    }
    const key = subject.project_key;
    const next = events
      .slice(index + 1)
      .find((event) => event.action !== "project_reopen" && keysOf(event).includes(key));
    if (action === "project_remove") {
      // If the owner undid the removal, the snapshot's notes are wanted.
      if (next?.action !== "project_restore") removeAgain(tx, key, subject.backup);
    } else if (!next && findRetired(tx, key)) {
      reopenProject(tx, key);
    }
  }
}

/**
 * An earlier restore has logged some changes a second time, and this snapshot may hold them already. Done twice, a
 * removal would take the project that has had the key since. A change is known by the backup that was taken before it.
 */
function withoutRepeats(tx: Transaction, events: ProjectEvent[]): ProjectEvent[] {
  if (events.length === 0) return [];
  const idOf = (event: ProjectEvent) => JSON.stringify([keysOf(event), backupOf(event)]);
  const logged = findEvents(tx, { start: 0, since: "", actions: [...PROJECT_ACTIONS] });
  const seen = new Set(logged.filter(isProjectEvent).map(idOf));
  return events.filter((event) => {
    const isRepeat = backupOf(event) !== undefined && seen.has(idOf(event));
    seen.add(idOf(event));
    return !isRepeat;
  });
}

const backupOf = ({ subject }: ProjectEvent) => ("backup" in subject ? subject.backup : undefined);

const asBackup = (name: string) => ({ name, seq: Number.MAX_SAFE_INTEGER });

/** The key is retired also if the project is younger than the snapshot. */
function removeAgain(tx: Transaction, key: string, backup: string): void {
  if (hasFiles(tx, key)) return void removeProject(tx, key, asBackup(backup));
  tx.record({ action: "project_remove", subject: { project_key: key, jobs_closed: [], backup } });
  dropProjectRows(tx, key);
  reopen(tx, key);
  retire(tx, key);
}

function renameAgain(tx: Transaction, from: string, to: string, backup: string): void {
  if (hasFiles(tx, from)) {
    // Both keys have notes only if both have been in use since, and then neither project may replace the other.
    if (!hasFiles(tx, to)) renameProject(tx, from, to, asBackup(backup));
    return;
  }
  tx.record({ action: "project_rename", subject: { from, to, backup } });
  moveProjectRows(tx, from, to);
  for (const key of [from, to]) reopen(tx, key);
  retire(tx, from, to);
}
