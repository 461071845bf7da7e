import { isReservedKey } from "../../client/folder-kinds.js";
import { AZURE, isOtherKey, isSameRepository, keyOfRemote, type Remote } from "../../protocol/remotes.js";
import { type KnownRemote, type Remotes, readRemotes } from "../git/remotes.js";
import { type Checkout, findCheckout, inodeOf } from "./checkout.js";
import { type Link, readChoices } from "./choices.js";
import { localKey } from "./local-key.js";
import { type Env, foldPath, isMemoryOn, type Machine, memoryDir } from "./machine.js";
import type { Pause } from "./pause.js";
import { type CheckoutRecord, isSameRecord, type Records, recordsFor, saveRecord } from "./records.js";
import { excludedBy, isAboutRemotes } from "./rules.js";
import {
  applyClaims,
  type Claim,
  claimDigest,
  claimsOf,
  forbiddenVariable,
  inScope,
  isVouchedFor,
  layer,
  policyFiles,
  readOrSkip,
  readRepositorySettings,
  readSettings,
  userSettingsFile,
} from "./settings.js";

/** A checkout's memory, and the project on the server that it syncs with. */
export interface Project extends CheckoutRecord {
  checkout: Checkout;
  remotes: Remotes;
  /** Claude Code's memory directory. It may not exist yet. */
  dir: string;
  keySource: "variable" | "link" | "remote" | "local";
  /** What the owner decided about this checkout, unless that has lapsed. */
  link: Link | undefined;
  memoryOn: boolean;
  claims: Claim[];
  /** What is wrong with the settings files that were passed over. */
  faults: string[];
  /** The environment to connect with. Use it only if there is no `pause`. */
  env: Env;
  /** The environment without anything that the repository names. */
  ownEnv: Env;
  /** The environment that Claude Code runs with. */
  sessionEnv: Env;
  records: Records;
  /** Why nothing may be sent or received, if so. */
  pause: Pause | undefined;
}

/** Works out the project for a session started in `directory`. It changes nothing but a cache. */
export function findProject(directory: string, machine: Machine, choices = readChoices(machine)): Project {
  const checkout = findCheckout(directory);
  const { root } = checkout;
  const { repository, dir, ...settings } = settingsFor(checkout, machine);
  const { claims, env, ownEnv } = settings;
  const records = recordsFor(dir, root, machine);
  const { before } = records;

  const found = readRemotes(checkout, { env: ownEnv, home: machine.home });
  const remote = found.origin?.path ?? "";
  const host = found.origin?.host || undefined;
  const origin = originOf({ remote, host });

  const saved = choices.links[foldPath(root, machine)];
  const lastHost = before?.remote === remote ? before.host : undefined;
  const link = saved && isSameRepository(originOf({ ...saved, host: lastHost }), origin) ? saved : undefined;
  const isTrusted = (claim: Claim) =>
    link?.trusted?.includes(claimDigest(claim)) || isVouchedFor(claim, ownEnv);
  const remotes = withoutDoubts(found, isTrusted);

  function chooseKey(): Pick<Project, "key" | "keySource" | "inode"> {
    if (ownEnv.RECALL_PROJECT_KEY) return { key: ownEnv.RECALL_PROJECT_KEY, keySource: "variable" };
    const inode = remote ? undefined : inodeOf(root);
    if (link?.key) return { key: link.key, keySource: "link", inode };
    if (env.RECALL_PROJECT_KEY) return { key: env.RECALL_PROJECT_KEY, keySource: "variable" };
    if (!remote) return { key: localKey(root, records, machine), keySource: "local", inode };
    // A key that came from an older spelling of this remote stays until its notes have been carried over.
    const keeps = before && isSameRepository(originOf(before), origin) && isOtherKey(before.key, origin);
    return { key: keeps ? before.key : keyOfRemote(origin), keySource: "remote" };
  }
  const identity = { root, remote, host, ...chooseKey() };

  function findPause(): Pause | undefined {
    const { failure } = remotes;
    const exclusion = excludedBy(failure ? { ...choices, only: [] } : choices, checkout, remotes);
    if (exclusion) return { kind: "ignored", ...exclusion };
    const variable = forbiddenVariable(repository);
    if (variable) return { kind: "forbidden", variable };
    const needsRemote =
      !ownEnv.RECALL_PROJECT_KEY || choices.only.length > 0 || choices.ignore.some(isAboutRemotes);
    if (failure && needsRemote) return { kind: "unknownRemote", failure };
    if (isReservedKey(identity.key)) return { kind: "reserved", key: identity.key };
    const unconfirmed = claims.filter((claim) => !isTrusted(claim));
    if (unconfirmed.length > 0) return { kind: "untrusted", claims: unconfirmed };

    if (before && isOtherProject(before, identity))
      return {
        kind: "changed",
        before,
        doubt: remotes.origin?.isUnchecked ? remotes.origin.doubt : undefined,
      };
    const others = records.others.filter((other) => isOtherProject(other, identity));
    return others.length > 0 ? { kind: "shared", others } : undefined;
  }

  return { ...identity, ...settings, checkout, remotes, dir, link, records, pause: findPause() };
}

/** What Claude Code's settings, of every scope, come to in a checkout. */
function settingsFor(checkout: Checkout, machine: Machine) {
  const user = inScope("user", readSettings(userSettingsFile(machine)), machine);
  const repository = readRepositorySettings(checkout, machine);
  const session = { env: {}, ...(machine.session?.dir && { autoMemoryDirectory: machine.session.dir }) };
  const policy = layer(...policyFiles(machine).map(readOrSkip));
  const { autoMemoryDirectory, autoMemoryEnabled, faults = [] } = layer(user, repository, session, policy);

  const claims = claimsOf(repository);
  const ownEnv: Env = { ...user.env, ...ownVariables(machine.env, repository.env), ...policy.env };
  const env = applyClaims(claims, ownEnv);
  const sessionEnv = { ...ownEnv, ...repository.env, ...policy.env };
  const dir = memoryDir(checkout.root, autoMemoryDirectory, { ...machine, env });
  const memoryOn = isMemoryOn(autoMemoryEnabled, sessionEnv);
  return { repository, claims, faults, ownEnv, env, sessionEnv, dir, memoryOn };
}

const originOf = ({ remote, host = "" }: Pick<CheckoutRecord, "remote" | "host">): Remote => ({
  host,
  path: remote,
});

/** Whether the notes of a recorded checkout belong elsewhere. A key that was chosen is meant, whatever the remote is. */
export function isOtherProject(
  record: CheckoutRecord,
  project: CheckoutRecord & Pick<Project, "keySource">,
): boolean {
  if (record.key !== project.key) return true;
  const isChosen = project.keySource !== "remote" || record.key !== keyOfRemote(originOf(record));
  return !isChosen && !isSameRepository(originOf(record), originOf(project));
}

/** Only Azure DevOps has addresses that gave one repository different keys. */
export const mayHaveOlderKeys = ({ host }: Project) => host === AZURE;

/** What the owner confirms in order to have a doubtful host taken at its word. */
export const hostClaim = ({ literal }: KnownRemote): Claim => ({
  name: "host",
  value: literal[0]?.host ?? "",
});

function withoutDoubts({ origin, all, failure }: Remotes, isTrusted: (claim: Claim) => boolean): Remotes {
  const settle = (remote: KnownRemote) =>
    remote.doubt && isTrusted(hostClaim(remote))
      ? { ...remote, doubt: undefined, isUnchecked: false }
      : remote;
  return { origin: origin && settle(origin), all: all.map(settle), failure };
}

/**
 * Records that the checkout uses its memory directory, and returns whether that is news. Call it before a sync, and
 * also when the project is paused or ignored: Claude Code writes there all the same.
 */
export async function recordCheckout(project: Project, machine: Machine): Promise<boolean> {
  const { pause, records, remotes, keySource } = project;
  // A forbidden variable may have chosen where the record would go, and without git the key is a guess.
  if (pause?.kind === "forbidden" || (remotes.failure && keySource !== "variable")) return false;
  const { before, isBeside } = records;
  // Only the owner may say that the notes have changed hands.
  const record = before && (pause || remotes.failure) ? before : project;
  if (!before || !isBeside || !isSameRecord(before, record)) await saveRecord(project.dir, record, machine);
  return !before;
}

/** Claude Code hands a hook the repository's variables mixed in with the owner's. This takes them out again. */
function ownVariables(env: Env, repository: Env): Env {
  const named = new Set(Object.entries(repository).map(([name, value]) => `${name.toUpperCase()}=${value}`));
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => !named.has(`${name.toUpperCase()}=${value}`)),
  );
}
