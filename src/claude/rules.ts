import { isAbsolute, resolve } from "node:path";
import { matchesPattern } from "../protocol/pattern.js";
import type { Checkout } from "./checkout.js";
import { expandHome } from "./machine.js";
import { realPath } from "./read-file.js";
import { parseRemote, type Remote, type Remotes } from "./remote.js";

/** The owner's rules for what may leave this machine. */
export interface Rules {
  ignore: string[];
  /** If there are any, a project has to match one. */
  only: string[];
}

/** Turns what the owner typed into a saved pattern: an absolute path, or a remote without scheme or password. */
export function parsePattern(text: string, { cwd, home }: { cwd: string; home: string }): string {
  const typed = expandHome(text.trim(), home);
  if (typed === "") throw new Error("the pattern is empty; give a remote such as 'corp/*', or a directory");
  if (isAbsolute(typed) || /^\.\.?([/\\]|$)/.test(typed)) {
    // Checkouts are known by their real paths, so resolve the directories that come before any "*".
    const [, fixed = "", rest = ""] = /^(.*?)([/\\][^/\\]*\*.*)?$/s.exec(resolve(cwd, typed)) ?? [];
    return (fixed && realPath(fixed)) + rest;
  }
  const remote = typed.includes(":") ? parseRemote(`${typed}/*`, cwd) : undefined;
  return (remote ? `${remote.host}/${remote.path.slice(0, -1)}` : typed.toLowerCase()).replace(
    /(\.git)?\/*$/,
    "",
  );
}

/** Why a checkout must not sync, if it must not. In doubt it stays: any remote can ignore it, only origin admit it. */
export function excludedBy(
  { ignore, only }: Rules,
  checkout: Checkout,
  remotes: Remotes,
): string | undefined {
  const { root, launchDir } = checkout;
  const ignored = ignore.find((pattern) =>
    matchesAny(pattern, [root, launchDir, ...remotes.all.flatMap(tails)]),
  );
  if (ignored) return `the rule 'ignore ${ignored}'`;

  const { origin } = remotes;
  const names = origin ? [root, origin.path, `${origin.host}/${origin.path}`] : [root];
  if (only.length === 0 || only.some((pattern) => matchesAny(pattern, names))) return undefined;
  return `the rule 'only ${only.join(", ")}'`;
}

/** `host/a/b`, `a/b` and `b`. */
function tails({ host, path }: Remote): string[] {
  const segments = [host, ...path.split("/")];
  return segments.map((_, start) => segments.slice(start).join("/"));
}

/** A pattern also covers everything below what it names. */
function matchesAny(pattern: string, names: string[]): boolean {
  const fold = (text: string) => text.replaceAll("\\", "/").normalize("NFC").toLowerCase();
  return names.some((name) => matchesPattern(`${fold(pattern).replace(/\/$/, "")}/*`, `${fold(name)}/`));
}
