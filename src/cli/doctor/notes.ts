import { checkNotes } from "../../claude/check-notes.js";
import { readIndex, warnOfLongIndex } from "../../claude/memory-index.js";
import { type Memory, targetsOf } from "../../client/memory.js";
import { diskOf, pendingOf } from "../../client/pending.js";
import { shownPath, type Target } from "../../client/state-file.js";
import { INDEX } from "../../sync/note-names.js";
import { readNote, scan } from "../../sync/scan.js";
import { newState } from "../../sync/state.js";
import { count, someOf } from "../output.js";
import { describePending } from "../standing.js";
import { type Finding, ok, problem, warning } from "./finding.js";

const MAX_NAMED = 10;

/** Whether the notes sync, and whether Claude Code can find its way to each. */
export function checkMemory(memory: Memory, flags: string): Finding[] {
  const folders = targetsOf(memory).map((target) => ({ target, notes: readNotes(memory, target) }));
  const findings = [
    ...describePending(pendingOf(memory), flags)
      // Those two have checks of their own.
      .filter(({ label }) => label !== "log" && label !== "authkey")
      .map(({ label, text }) =>
        (label === "held" || label === "clash" ? problem : warning)("notes", `${label}: ${text}`),
      ),
    ...folders.flatMap(({ target, notes }) => checkFolder(target, notes)),
  ];
  const total = folders.reduce((sum, { notes }) => sum + notes.size, 0);
  return findings.length > 0 ? findings : [ok("notes", `${count(total, "file")}, with nothing amiss`)];
}

function readNotes({ env }: Memory, target: Target): Map<string, string> {
  const disk = diskOf(env, target);
  const { notes } = scan(disk, newState(), target.skipFolders ?? []);
  return new Map([...notes].map(([path, { name }]) => [path, readNote(disk, name).toString()]));
}

function checkFolder(target: Target, notes: Map<string, string>): Finding[] {
  const show = (path: string) => shownPath(target, path);
  const { deadLinks, unlisted } = checkNotes(notes, [target.dir, process.cwd()]);
  const dead = deadLinks.map(({ path, link }) => `${link} in ${show(path)}`);
  const longIndex = warnOfLongIndex(readIndex(target.dir));
  return [
    dead.length > 0 &&
      `${count(dead.length, "dead link")}: ${someOf(dead, MAX_NAMED)}; remove each, or bring its note back with 'recall restore FILE'`,
    unlisted.length > 0 &&
      `missing from ${show(INDEX)}, and so unknown to Claude: ${someOf(unlisted.map(show), MAX_NAMED)}; add a line "- [Title](FILE) — summary" for each`,
    longIndex && show(longIndex),
  ].flatMap((fault) => (fault ? problem("notes", fault) : []));
}
