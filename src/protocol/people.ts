// How keys are spelled once a server has members. Clients and the server share these rules.
import { matchesPattern } from "./pattern.js";

/** The team notes that a member reaches. */
export interface Grant {
  /** Patterns for projects, such as `acme/*`. Unlike a credential's limits, none means no project. */
  team: string[];
  readOnly: boolean;
}

const TEAM_PREFIX = "team:";

/** The folder that holds a project's team notes on a disk. */
export const TEAM_FOLDER = "team-notes";

/** A key as the server has it: in a member's space, or unchanged for the owner, whose `person` is empty. */
export function keyInSpace(person: string | undefined, key: string): string {
  return person ? `@${person}/${key}` : key;
}

/** A key as its person says it. Any key from outside their space is left as it is. */
export function withoutSpace(person: string | undefined, key: string): string {
  const prefix = keyInSpace(person, "");
  return key.startsWith(prefix) ? key.slice(prefix.length) : key;
}

/** The name in a key that is spelled like one of a space. It is the owner's key, unless a member has that name. */
export function spaceNameIn(key: string): string | undefined {
  return /^@([^/]+)\//.exec(key)?.[1];
}

/** The key of a project's team notes. `project` is the same for everyone: it has no space. */
export const teamKey = (project: string) => TEAM_PREFIX + project;

/** The project in a key that is spelled like a team's. It is the owner's key, unless a grant has covered it. */
export function teamProjectIn(key: string): string | undefined {
  return key.startsWith(TEAM_PREFIX) ? key.slice(TEAM_PREFIX.length) : undefined;
}

/** What the owner, whose `person` is empty, is called where others write too. */
export const OWNER = "owner";

/** Who wrote a version of that key's, by name. Empty where only one person writes, and if no machine is named. */
export function writerIn(key: string, { person, sourceEnv }: { person: string; sourceEnv: string }): string {
  return person || (teamProjectIn(key) !== undefined && sourceEnv ? OWNER : "");
}

export function grantCovers({ team }: Pick<Grant, "team">, project: string): boolean {
  return team.some((pattern) => matchesPattern(pattern, project));
}

/** A grant as it is stored. People may give a pattern for the key, `team:acme/*`, in place of one for the project. */
export function normalGrant({ team = [], readOnly = false }: Partial<Grant> = {}): Grant {
  return { team: [...new Set(team.map((pattern) => teamProjectIn(pattern) ?? pattern))], readOnly };
}

/** In any case and with either slash, since some disk takes each of those for the folder. */
export function isInTeamFolder(path: string): boolean {
  return path.toLowerCase().replace("\\", "/").startsWith(`${TEAM_FOLDER}/`);
}
