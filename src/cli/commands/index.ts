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
  { name: "log", group: "Notes", summary: "list the versions of notes", load: () => import("./log.js") },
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
