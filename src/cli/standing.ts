import { shellWord } from "../platform/shell-word.js";
import type { Pending } from "../sync/pending.js";
import { describeFork } from "../sync/witness.js";
import { warnOfExpiry } from "./authkey-expiry.js";
import { someOf } from "./output.js";
import { withFlags } from "./sync-summary.js";

export interface Item {
  label: "waiting" | "merging" | "missing" | "held" | "clash" | "log" | "authkey";
  /** What it is about, and the remedy. */
  text: string;
}

/** All that is not at rest in a directory, a line each. `flags` aim the remedies at that directory. */
export function describePending(pending: Pending, flags: string): Item[] {
  const { waiting, merging, missing, held, skipped, clashes, fork } = pending;
  const sync = `recall sync${flags}`;
  const item = (label: Item["label"], text: string | undefined) => (text ? [{ label, text }] : []);
  const list = (label: Item["label"], paths: string[], remedy: string) =>
    item(label, paths[0] && `${someOf(paths, 20)}; ${remedy}`);
  return [
    ...list("waiting", waiting, `send now with: ${sync}`),
    ...list("merging", merging, `take the result with: ${sync}`),
    ...list("missing", missing, `bring back with: ${sync}`),
    ...list(
      "held",
      held,
      `delete everywhere with: ${sync} --confirm-deletes (or undo with --restore-missing)`,
    ),
    ...skipped.flatMap(({ path, reason }) => item("held", `${path}: ${withFlags(reason, flags)}`)),
    ...clashes.flatMap((path) =>
      list("clash", [path], `settle it with: recall resolve ${shellWord(path)}${flags}`),
    ),
    ...item("log", fork && describeFork(fork)),
    ...item("authkey", warnOfExpiry(pending.authkeyExpiresAt)),
  ];
}
