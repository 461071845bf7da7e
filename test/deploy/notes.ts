import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createMachine } from "../support/cli.js";

/** A machine with a directory of notes, which it syncs with the real command. */
export function createNotes(t, { url, token }) {
  const machine = createMachine(t, { RECALL_URL: url, RECALL_TOKEN: token });
  const dir = join(machine.home, "notes");
  mkdirSync(dir);
  return {
    read: () =>
      Object.fromEntries(readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), "utf8")])),
    sync(edits = {}) {
      for (const [name, content] of Object.entries(edits)) writeFileSync(join(dir, name), content);
      return machine.run(["sync", "--dir", dir, "--project", "app"]);
    },
  };
}
