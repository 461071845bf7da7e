// A checkout's key may not be the only one on the server that concerns it. Looking costs requests, so it is done once,
// and again only when the checkout's server or remotes change.
import { missedGlobalNotes } from "../../client/global-hint.js";
import { oldKeysOf, saveOldKey } from "../../client/home/old-keys.js";
import { savedFolder } from "../../client/home/state-file.js";
import { type Server, type ServerOptions, withServer } from "../../client/server.js";
import { carryTo } from "../../client/workspace/carry-folder.js";
import {
  claimHost,
  keysCarriedTo,
  type Listed,
  listProjects,
  projectsOf,
  type RelatedProject,
  recordRoot,
} from "../../client/workspace/other-projects.js";
import { SECOND_MS } from "../../platform/clock.js";
import { count, shellWord } from "../../platform/text.js";
import { isOtherKey, keyOfRemote } from "../../protocol/remotes.js";
import { sha256 } from "../../protocol/sha256.js";
import type { KnownRemote } from "../git/remotes.js";
import { rootCommit } from "../git/root-commit.js";
import { takeNotes } from "./link.js";
import { isCloud, type Machine } from "./machine.js";
import type { Project } from "./project.js";
import { isSurveyed, markSurveyed } from "./surveyed.js";
import { keyOf, workspaceOf } from "./workspace.js";

const MAX_ALIKE = 3;
const PATIENCE = { retries: 0, timeoutMs: 10 * SECOND_MS };

export interface Survey {
  /** Its key has changed if it came from an older spelling of origin. */
  project: Project;
  /** To be told now, since they are not found again. */
  hints: string[];
}

/**
 * Before a checkout's first sync: brings together the notes that are under older spellings of its origin, and names the
 * others that the owner may want here. It never throws. The sync that follows says what is wrong with the server.
 */
export async function surveyServer(
  project: Project,
  machine: Machine,
  options: ServerOptions = {},
): Promise<Survey> {
  const survey: Survey = { project, hints: [] };
  if (isSurveyed(project)) return survey;
  try {
    await withServer(project.env, (server) => look(server, survey, machine, options.signal), {
      ...PATIENCE,
      ...options,
    });
    await markSurveyed(survey.project);
  } catch {
    // It is tried again before the next sync.
  }
  return survey;
}

/** Fills in `survey` as it goes, since what has been done stands even if a later step fails. */
async function look(server: Server, survey: Survey, machine: Machine, signal?: AbortSignal): Promise<void> {
  const { project } = survey;
  const synced = savedFolder(project.env, workspaceOf(project).folders[0])?.folder;
  if (synced && !synced.remoteHost && keyOf(project).remoteHost)
    await claimHost(server, keyOf(project), signal);

  const listed =
    project.keySource === "local" && project.remotes.all.length === 0
      ? []
      : await listProjects(server, signal);
  const related = await projectsOf(server, listed, remotesToLookFor(project), signal);
  const older = olderKeys(project, related);
  if (older.length > 0) {
    try {
      survey.project = await gather(server, project, older, machine, signal);
    } catch (error) {
      survey.hints = [
        `the notes under ${older.join(", ")}, an older spelling of origin, are not yet with the rest: ${(error as Error).message}`,
      ];
      throw error;
    }
  }
  const [folder] = workspaceOf(survey.project).folders;
  const known = oldKeysOf(project.env, folder).map(({ projectKey }) => projectKey);
  const carried = await keysCarriedTo(server, listed, folder.projectKey, signal);
  for (const key of carried) if (!known.includes(key)) await saveOldKey(project.env, folder, key, 0n);
  const others = related.filter(({ projectKey }) => !older.includes(projectKey));
  survey.hints = await hintsAbout(server, survey.project, others, signal);

  const named = [...carried, ...related.map(({ projectKey }) => projectKey)];
  const rest = listed.filter(({ projectKey }) => !named.includes(projectKey));
  survey.hints.push(...(await compareRoots(server, survey.project, rest, machine, signal)));
}

/** Names the projects whose history starts where this checkout's does. A fork's does too, so none is ever joined. */
async function compareRoots(
  server: Server,
  project: Project,
  listed: Listed,
  { home }: Machine,
  signal?: AbortSignal,
) {
  const { key, keySource, remote, checkout, ownEnv: env } = project;
  const commit = remote ? await rootCommit(checkout, { env, home }) : undefined;
  if (!commit) return [];
  const root = sha256(commit);
  const alike = listed.filter(({ rootSha256 }) => rootSha256.includes(root));
  if (!alike.some(({ projectKey }) => projectKey === key))
    await recordRoot(server, keyOf(project), root, signal);
  // A cloud session would be told every time.
  if (keySource !== "remote" || isCloud(env)) return [];
  return alike
    .filter(({ projectKey, fileCount }) => projectKey !== key && fileCount > 0)
    .slice(0, MAX_ALIKE)
    .map(
      ({ projectKey, fileCount }) =>
        `a repository with the same first commit has ${count(fileCount, "note")} under ${projectKey}, while this checkout syncs with ${key}; if it is this one by another name, and no fork, run: recall link ${shellWord(projectKey)}`,
    );
}

/** The same hints for the doctor, who changes nothing. */
export async function lookAround(server: Server, project: Project): Promise<string[]> {
  const related = await projectsOf(server, await listProjects(server), remotesToLookFor(project));
  const older = olderKeys(project, related);
  // A fork that keeps its own notes has nothing amiss.
  const ofOrigin = related.filter(
    ({ remote, projectKey }) => remote === project.remotes.origin && !older.includes(projectKey),
  );
  return hintsAbout(server, project, ofOrigin);
}

type Related = RelatedProject<KnownRemote>;

/** Where the owner has chosen the key, no other is proposed. */
function remotesToLookFor({ keySource, remotes: { origin, all } }: Project): KnownRemote[] {
  if (keySource === "link" || keySource === "variable") return [];
  return origin ? [origin, ...all] : all;
}

/** The keys, other than the usual one, that are certain to be origin's. A short path may be another host's too. */
function olderKeys({ key, keySource, remotes: { origin } }: Project, related: Related[]): string[] {
  if (keySource !== "remote" || !origin) return [];
  const isCertain = ({ projectKey, remote, paths }: Related) =>
    remote === origin &&
    isOtherKey(projectKey, origin) &&
    (origin.literal.map(keyOfRemote).includes(projectKey) ||
      paths.some((path) => path.split("/").length > 2));
  const keys = new Set([key, ...related.filter(isCertain).map(({ projectKey }) => projectKey)]);
  return [...keys].filter((other) => other !== keyOfRemote(origin));
}

/** Carries the older keys' notes to origin's usual key, and moves the checkout there. */
async function gather(
  server: Server,
  project: Project,
  older: string[],
  machine: Machine,
  signal?: AbortSignal,
) {
  const gathered = { ...project, key: keyOfRemote({ path: project.remote }) };
  for (const key of older) await carryTo(server, key, workspaceOf(gathered).folders[0], signal);
  if (gathered.key !== project.key) await takeNotes(gathered, machine);
  return gathered;
}

async function hintsAbout(server: Server, project: Project, related: Related[], signal?: AbortSignal) {
  const { key, remotes, ownEnv } = project;
  const hints = related
    .filter(({ projectKey, carriedTo }) => projectKey !== key && carriedTo !== key)
    .map(({ projectKey, fileCount, remote }) => {
      const whose =
        remote === remotes.origin ? "this repository also has" : `the remote '${remote.name}' has`;
      return `${whose} ${count(fileCount, "note")} under ${projectKey}, while this checkout syncs with ${key}; to share them, run: recall link ${shellWord(projectKey)}`;
    });
  // A cloud session has no machine to connect, and would be told every time.
  const global = isCloud(ownEnv) ? undefined : await missedGlobalNotes(ownEnv, server.client, signal);
  return global ? [...hints, global] : hints;
}
