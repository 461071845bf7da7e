import type { Command } from "commander";
import { createProgram, exitWith } from "./options.js";

type Entry = [summary: string, load: () => Promise<{ define(command: Command): void }>];

/** By group, in the order of `recall --help`. A command's file is loaded only when it runs. */
export const COMMANDS: Record<string, Record<string, Entry>> = {
  "Setting up": {
    connect: ["give this machine a key for a server", () => import("./commands/connect.js")],
    disconnect: ["revoke this machine's key, and remove it", () => import("./commands/disconnect.js")],
    init: ["set up Claude Code, Codex or Gemini CLI", () => import("./commands/init.js")],
    ignore: ["keep checkouts off the server", () => import("./commands/ignore.js")],
    link: ["show or change this checkout's project", () => import("./commands/link.js")],
    upgrade: ["take the server's version of this command", () => import("./commands/upgrade.js")],
    uninstall: ["take Recall off this machine, and keep the notes", () => import("./commands/uninstall.js")],
    mcp: ["serve this checkout's notes to any agent, over MCP", () => import("./commands/mcp.js")],
    hook: ["what the agents' hooks run", () => import("./commands/hook.js")],
  },
  Notes: {
    sync: ["send edits, and take other machines'", () => import("./commands/sync.js")],
    watch: ["keep syncing, live, until stopped", () => import("./commands/watch.js")],
    status: ["show what is waiting, held or clashing", () => import("./commands/status.js")],
    resolve: ["settle a clash", () => import("./commands/resolve.js")],
    allow: ["send a note that is held back for a secret", () => import("./commands/allow.js")],
    promote: [
      "move a note to all projects, the team, this machine or back",
      () => import("./commands/promote.js"),
    ],
    rm: ["delete a note on the server", () => import("./commands/rm.js")],
    search: ["find text in the notes of every project", () => import("./commands/search.js")],
    review: ["find notes that repeat, contradict or have gone stale", () => import("./commands/review.js")],
    projects: ["list the projects on the server", () => import("./commands/projects.js")],
    ls: ["list a project's notes on the server", () => import("./commands/ls.js")],
    export: ["write the notes out as plain files, or a git repository", () => import("./commands/export.js")],
  },
  History: {
    log: ["list the versions of notes", () => import("./commands/log.js")],
    show: ["print a note, or one of its versions", () => import("./commands/show.js")],
    diff: ["show how a note changed", () => import("./commands/diff.js")],
    blame: ["show who wrote each line of a note", () => import("./commands/blame.js")],
    sessions: ["list agents' sessions, or show what one did", () => import("./commands/sessions.js")],
    undo: ["take back what a session or a machine did", () => import("./commands/undo.js")],
    restore: ["bring back an earlier version", () => import("./commands/restore.js")],
  },
  Access: {
    devices: [
      "list, approve, deny, limit, rename and revoke machines",
      () => import("./commands/devices.js"),
    ],
    authkey: ["let cloud sessions enroll unattended", () => import("./commands/authkey.js")],
    token: ["manage bearer tokens for scripts", () => import("./commands/token.js")],
    invite: ["let a colleague join this server", () => import("./commands/invite.js")],
    people: ["list, limit and remove colleagues", () => import("./commands/people.js")],
  },
  Checking: {
    doctor: ["check the set-up and the notes, with remedies", () => import("./commands/doctor.js")],
    jobs: ["list queued merges, and retry failed ones", () => import("./commands/jobs.js")],
    audit: ["read, export and verify the log of every change", () => import("./commands/audit.js")],
  },
};

/** Runs `recall`. The exit code is 0 when done, 1 when it failed or needs a person, and 2 for wrong usage. */
export async function runProgram(args: string[]): Promise<void> {
  const description = "Keeps coding agents' notes the same on every machine.";
  const program = createProgram(
    "recall",
    description,
    "recall connect https://recall.example.com",
    "recall init",
  );
  const wanted = args[0] === "help" ? args[1] : args[0];
  for (const [group, commands] of Object.entries(COMMANDS)) {
    for (const [name, [summary, load]] of Object.entries(commands)) {
      const command = program.command(name).helpGroup(`${group}:`).summary(summary);
      if (name === wanted) (await load()).define(command);
    }
  }

  // A reader such as `head` may leave before the output ends.
  process.stdout.on("error", (error) => process.exit(error.code === "EPIPE" ? 0 : 1));
  await program.parseAsync(args, { from: "user" }).catch((error) => exitWith(program, error));
}
