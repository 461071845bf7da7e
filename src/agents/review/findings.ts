import type { Author } from "../../client/workspace/authors.js";
import { count, someOf } from "../../platform/text.js";
import { describeLongIndex } from "../claude/memory-index.js";

export interface Place {
  /** The note's path in the project's directory. */
  path: string;
  /** From 1. */
  line: number;
  /** The whole line. */
  text: string;
  /** Missing if the server could not be asked, or does not have the line yet. */
  author?: Author;
}

export type Finding =
  /** Two sentences that are the same but for one word or number, or a negation. */
  | { kind: "contradiction"; places: [Place, Place]; differences: [string, string] }
  /** Two notes that say nearly the same. */
  | { kind: "duplicate"; places: [Place, Place] }
  | { kind: "stale_path"; places: [Place]; target: string }
  | { kind: "dead_link"; places: [Place]; target: string }
  /** A note that `index` does not list. */
  | { kind: "unlisted"; places: [Place]; index: string }
  /** The place is the first line that is not loaded, and `unloaded` names all of them. */
  | { kind: "long_index"; places: [Place]; unloaded: string[] };

const SHOWN_CHARACTERS = 200;
const MAX_NAMED = 10;

/** What is wrong and its remedy, then each place with its author. The lines hold users' text, of bounded length. */
export function describeFinding(finding: Finding): string[] {
  const places = finding.places.flatMap(({ path, line, text, author }) => [
    `  ${path}:${line}  ${describeAuthor(author)}`,
    `    ${shortened(text.trim())}`,
  ]);
  return [headline(finding), ...places];
}

function headline(finding: Finding): string {
  const [{ path }] = finding.places;
  switch (finding.kind) {
    case "contradiction": {
      const [one, other] = finding.differences.map(shortened);
      return `These may contradict each other ("${one}" or "${other}"); keep the true one, or say when each holds`;
    }
    case "duplicate":
      return "These notes say nearly the same; keep one, with whatever only the other says";
    case "stale_path":
      return `The checkout has no ${finding.target}; correct the path, or remove the line`;
    case "dead_link":
      return `The link to ${shortened(finding.target)} is dead; remove it, or bring its note back with 'recall restore FILE'`;
    case "unlisted":
      return `${finding.index} does not list ${path}, so no session knows of it; add a line for it`;
    case "long_index":
      return describeLongIndex(path, finding.unloaded);
  }
}

function describeAuthor(author: Author | undefined): string {
  if (!author) return "author unknown";
  const { person, sourceEnv, session, createdAt } = author;
  const time = createdAt.replace(/\.\d+Z$/, "Z");
  return [person, sourceEnv, session && `session ${session}`, time].filter(Boolean).join(", ");
}

function shortened(text: string): string {
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS).toWellFormed()}…` : text;
}

/** The findings in a few lines: the faults that keep an agent from a note, and the doubts that only a reader can settle. */
export function summarize(findings: Finding[], flags = ""): { faults: string[]; doubts: string[] } {
  const dead = findings.flatMap((found) =>
    found.kind === "dead_link" ? `${found.target} in ${found.places[0].path}` : [],
  );
  const unlisted = findings.filter((found) => found.kind === "unlisted");
  const faults = [
    dead.length > 0
      ? `${count(dead.length, "dead link")}: ${someOf(dead, MAX_NAMED)}; remove each, or bring its note back with 'recall restore FILE'`
      : [],
    [...new Set(unlisted.map(({ index }) => index))].map((index) => {
      const paths = unlisted.filter((found) => found.index === index).map(({ places }) => places[0].path);
      return `missing from ${index}, and so unknown to Claude: ${someOf(paths, MAX_NAMED)}; add a line for each with 'recall review --fix${flags}'`;
    }),
    findings.filter(({ kind }) => kind === "long_index").map(headline),
  ].flat();

  const nouns = {
    contradiction: "possible contradiction",
    duplicate: "repeated note",
    stale_path: "stale path",
  };
  const counts = Object.entries(nouns).flatMap(([kind, noun]) => {
    const { length } = findings.filter((found) => found.kind === kind);
    return length > 0 ? count(length, noun) : [];
  });
  return { faults, doubts: counts.length > 0 ? [`${counts.join(", ")}; see 'recall review${flags}'`] : [] };
}
