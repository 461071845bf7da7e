import type { Command } from "commander";

interface Entry {
  name: string;
  group: "Setting up" | "Notes" | "Access" | "Checking";
  summary: string;
  /** A command's file is loaded only when it runs. */
  load(): Promise<{ define(command: Command): void }>;
}

/** In the order of `recall --help`. */
export const COMMANDS: Entry[] = [
  {
    name: "sync",
    group: "Notes",
    summary: "send edits, and take other machines'",
    load: () => import("./sync.js"),
  },
  { name: "log", group: "Notes", summary: "list the versions of notes", load: () => import("./log.js") },
  { name: "diff", group: "Notes", summary: "show how a note changed", load: () => import("./diff.js") },
  {
    name: "restore",
    group: "Notes",
    summary: "bring back an earlier version",
    load: () => import("./restore.js"),
  },
  {
    name: "jobs",
    group: "Checking",
    summary: "list queued merges, and retry failed ones",
    load: () => import("./jobs.js"),
  },
  {
    name: "audit",
    group: "Checking",
    summary: "read, export and verify the log of every change",
    load: () => import("./audit.js"),
  },
];
