import { isAbsolute, resolve } from "node:path";
import * as v from "valibot";
import { readSaved, recallHome, writeSaved } from "../../client/home/saved-file.js";
import { realPath } from "../../platform/files.js";
import { matchesPattern } from "../../protocol/pattern.js";
import type { Checkout } from "./checkout.js";
import { parseRemote, type Remote, type Remotes } from "./checkout.js";
import { expandHome, type Machine } from "./machine.js";

/** What the owner decided about one checkout. It lapses if another repository takes the checkout's place. */
export type Link = v.InferOutput<typeof LINK>;
const LINK = v.strictObject({
  remote: v.string(),
  key: v.optional(v.string()),
  /** The digests of the claims that were confirmed. */
  trusted: v.optional(v.array(v.string())),
});

/** Everything that the owner decided. Only commands write it, never a hook. The shape is also the file's format. */
export type Choices = Required<v.InferOutput<typeof CHOICES>>;
const CHOICES = v.strictObject({
  ignore: v.optional(v.array(v.string())),
  /** If there are any, a project has to match one. */
  only: v.optional(v.array(v.string())),
  /** By project root. */
  links: v.optional(v.record(v.string(), LINK)),
});

/** The owner's rules for what may leave this machine. */
export type Rules = Pick<Choices, "ignore" | "only">;

const choicesFile = ({ env }: Machine) => recallHome(env, "choices.json");

/** Throws if the file is damaged: to carry on without its rules would send what the owner kept back. */
export function readChoices(machine: Machine): Choices {
  const remedy = "mend it, or remove it and give your 'recall ignore' rules again";
  return { ignore: [], only: [], links: {}, ...readSaved(choicesFile(machine), CHOICES, remedy) };
}

/** Changes the given choices and keeps the rest. */
export function saveChoices(machine: Machine, changes: Partial<Choices>): Promise<void> {
  return writeSaved(choicesFile(machine), { ...readChoices(machine), ...changes });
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

/**
 * The rule that keeps a checkout off the server, if one does. A mistake must keep notes here rather than send them,
 * so an `ignore` rule may match any of the remotes, while an `only` rule has to match origin.
 */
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
