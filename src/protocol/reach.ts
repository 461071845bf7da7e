// The one rule for which keys a credential reaches. The server enforces it, and the verifier holds a log to it.
import { coversProject } from "./pattern.js";
import { type Grant, grantCovers, spaceNameIn, teamProjectIn, withoutSpace } from "./people.js";

/** What gives the spellings `@NAME/` and `team:` their meaning on one server. Neither list ever shrinks. */
export interface Roster {
  /** Whether a member has ever had this name. */
  has(name: string): boolean;
  /** Every pattern that a grant has ever had. */
  sharedPatterns(): string[];
}

/** All that decides what a credential reaches. */
export interface Standing {
  roster: Roster;
  /** The member whose credential it is. Missing for the owner, as is `grant`. */
  person?: string;
  grant?: Grant;
  limits?: { projects: string[]; readOnly: boolean };
}

/** Where a key lies. `project` is the key without its prefix. */
export interface Place {
  isTeam: boolean;
  /** The member in whose space it is. Missing for the team's keys and the owner's. */
  person?: string;
  project: string;
}

export function placeOf(roster: Roster, key: string): Place {
  const person = spaceNameIn(key);
  if (person && roster.has(person)) return { isTeam: false, person, project: withoutSpace(person, key) };
  const project = teamProjectIn(key);
  const isTeam = project !== undefined && grantCovers({ team: roster.sharedPatterns() }, project);
  return { isTeam, project: isTeam ? project : key };
}

/** Whether the same people reach both keys, grants and limits aside. */
export function isSamePlace(roster: Roster, key: string, other: string): boolean {
  const [a, b] = [placeOf(roster, key), placeOf(roster, other)];
  return a.isTeam === b.isTeam && a.person === b.person;
}

export type Denial =
  "other_person" | "not_granted" | "other_projects" | "read_only_grant" | "read_only" | "instructions";

/** The start of the key of a user's instructions, which steer their sessions in every project. */
const INSTRUCTIONS = "instructions:";

/**
 * Why a credential may not read or write a key, or undefined if it may. With an empty key, only what holds for every
 * key is checked. Person and grant come first, since limits that are empty or `*` match every key.
 */
export function denialOf(
  standing: Standing,
  key: string,
  { writes }: { writes: boolean },
): Denial | undefined {
  const { roster, person, grant, limits } = standing;
  if (key === "") return writes && limits?.readOnly ? "read_only" : undefined;
  const { isTeam, project, ...place } = placeOf(roster, key);

  if (person && teamProjectIn(key) !== undefined) {
    // Whether anyone else has a grant for the key is not theirs to learn, so the answer is the same either way.
    if (!isTeam || !grant || !grantCovers(grant, project)) return "not_granted";
    if (writes && grant.readOnly) return "read_only_grant";
  } else if (place.person !== person) return "other_person";

  if (!limits) return undefined;
  if (![key, project].some((spelling) => coversProject(limits.projects, spelling))) return "other_projects";
  if (!writes) return undefined;
  if (limits.readOnly) return "read_only";
  return limits.projects.length > 0 && project.startsWith(INSTRUCTIONS) ? "instructions" : undefined;
}
