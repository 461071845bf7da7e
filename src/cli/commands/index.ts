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
    name: "connect",
    group: "Setting up",
    summary: "give this machine a key for a server",
    load: () => import("./connect.js"),
  },
  {
    name: "disconnect",
    group: "Setting up",
    summary: "revoke this machine's key, and remove it",
    load: () => import("./disconnect.js"),
  },
  {
    name: "init",
    group: "Setting up",
    summary: "install the hooks in Claude Code",
    load: () => import("./init.js"),
  },
  {
    name: "ignore",
    group: "Setting up",
    summary: "keep checkouts off the server",
    load: () => import("./ignore.js"),
  },
  {
    name: "link",
    group: "Setting up",
    summary: "show or change this checkout's project",
    load: () => import("./link.js"),
  },
  {
    name: "hook",
    group: "Setting up",
    summary: "what Claude Code's hooks run",
    load: () => import("./hook.js"),
  },
  {
    name: "sync",
    group: "Notes",
    summary: "send edits, and take other machines'",
    load: () => import("./sync.js"),
  },
  {
    name: "watch",
    group: "Notes",
    summary: "keep syncing, live, until stopped",
    load: () => import("./watch.js"),
  },
  {
    name: "status",
    group: "Notes",
    summary: "show what is waiting, held or clashing",
    load: () => import("./status.js"),
  },
  { name: "resolve", group: "Notes", summary: "settle a clash", load: () => import("./resolve.js") },
  {
    name: "allow",
    group: "Notes",
    summary: "send a note that is held back for a secret",
    load: () => import("./allow.js"),
  },
  {
    name: "promote",
    group: "Notes",
    summary: "make a note one for all projects, or for this machine",
    load: () => import("./promote.js"),
  },
  {
    name: "search",
    group: "Notes",
    summary: "find text in the notes of every project",
    load: () => import("./search.js"),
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
    name: "devices",
    group: "Access",
    summary: "list, approve, deny, limit and revoke machines",
    load: () => import("./devices.js"),
  },
  {
    name: "authkey",
    group: "Access",
    summary: "let cloud sessions enroll unattended",
    load: () => import("./authkey.js"),
  },
  {
    name: "token",
    group: "Access",
    summary: "manage bearer tokens for scripts",
    load: () => import("./token.js"),
  },
  {
    name: "doctor",
    group: "Checking",
    summary: "check the set-up and the notes, with remedies",
    load: () => import("./doctor.js"),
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
