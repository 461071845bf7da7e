import { join } from "node:path";
import { recallHome } from "../client/home.js";
import { readSaved, writeSaved } from "../sync/saved-file.js";
import type { Machine } from "./machine.js";
import type { Rules } from "./rules.js";

/** What the owner decided about one checkout. It lapses if another repository takes the checkout's place. */
export interface Link {
  remote: string;
  key?: string;
  /** The digests of the claims that were confirmed. */
  trusted?: string[];
}

/** Everything that the owner decided. Only commands write it, never a hook. */
export interface Choices extends Rules {
  /** By project root. */
  links: Record<string, Link>;
}

const choicesFile = ({ env }: Machine) => join(recallHome(env), "choices.json");

/** Throws if the file is damaged: to carry on without its rules would send what the owner kept back. */
export function readChoices(machine: Machine): Choices {
  const remedy = "mend it, or remove it and give your 'recall ignore' rules again";
  return { ignore: [], only: [], links: {}, ...readSaved<Choices>(choicesFile(machine), remedy) };
}

/** Changes the given choices and keeps the rest. */
export function saveChoices(machine: Machine, changes: Partial<Choices>): Promise<void> {
  return writeSaved(choicesFile(machine), { ...readChoices(machine), ...changes });
}
