import { isAbsolute, resolve } from "node:path";
import * as v from "valibot";
import { readSaved, recallHome, writeSaved } from "../../client/home/saved-file.js";
import { expandHome, realPath } from "../../platform/files.js";
import { parseRemote } from "../git/remote-url.js";
import type { Machine } from "./machine.js";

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
  // With no user before it, a number after the host is a port, and not the first folder of `host:path`.
  const address = /^[^/@:]+:\d{1,5}(\/|$)/.test(typed) ? `https://${typed}` : typed;
  const remote = typed.includes(":") ? parseRemote(`${address}/*`, cwd) : undefined;
  return (remote ? `${remote.host}/${remote.path.slice(0, -1)}` : typed.toLowerCase()).replace(
    /(\.git)?\/*$/,
    "",
  );
}
