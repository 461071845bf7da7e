import { basename } from "node:path";
import { isReservedKey } from "../../client/folder-kinds.js";
import { sha256 } from "../../protocol/sha256.js";
import { type Checkout, findCheckout, keyOfRemote, readRemotes } from "./checkout.js";
import { excludedBy, readChoices } from "./choices.js";
import { type Env, foldPath, isMemoryOn, type Machine, memoryDir } from "./machine.js";
import type { Pause } from "./pause.js";
import { type CheckoutRecord, readRecords, saveRecord } from "./records.js";
import {
  applyClaims,
  type Claim,
  claimDigest,
  claimsOf,
  forbiddenVariable,
  isVouchedFor,
  layer,
  readRepositorySettings,
  readSettings,
  userSettingsFile,
} from "./settings.js";

/** A checkout's memory, and the project on the server that it syncs with. */
export interface Project extends CheckoutRecord {
  checkout: Checkout;
  /** Claude Code's memory directory. It may not exist yet. */
  dir: string;
  keySource: "variable" | "link" | "remote" | "local";
  memoryOn: boolean;
  claims: Claim[];
  /** The environment to connect with. Use it only if there is no `pause`. */
  env: Env;
  /** The environment without anything that the repository names. */
  ownEnv: Env;
  /** The checkouts that are known to have used `dir`. */
  records: CheckoutRecord[];
  /** Why nothing may be sent or received, if so. */
  pause: Pause | undefined;
}

export const LOCAL_KEY_HINT =
  "with no origin remote here, these notes reach no other machine; add one, or run 'recall link KEY'";

/** Works out the project for a session started in `directory`. It only reads, and starts no process. */
export function findProject(directory: string, machine: Machine, choices = readChoices(machine)): Project {
  const checkout = findCheckout(directory);
  const { root } = checkout;
  const remotes = readRemotes(checkout, machine);
  const remote = remotes.origin?.path ?? "";
  const link = choices.links[foldPath(root, machine)];
  const { key: linkedKey, trusted = [] } = link?.remote === remote ? link : {};

  const user = readSettings(userSettingsFile(machine));
  const repository = readRepositorySettings(checkout, machine);
  const settings = layer(user, repository, readSettings(machine.policyFile));
  const claims = claimsOf(repository);
  const ownEnv = { ...user.env, ...ownVariables(machine.env, repository.env) };
  const env = applyClaims(claims, ownEnv);
  const dir = memoryDir(root, settings.autoMemoryDirectory, { ...machine, env });
  const records = readRecords(dir, machine);
  const before = records.find((record) => foldPath(record.root, machine) === foldPath(root, machine));

  function chooseKey(): Pick<Project, "key" | "keySource"> {
    if (ownEnv.RECALL_PROJECT_KEY) return { key: ownEnv.RECALL_PROJECT_KEY, keySource: "variable" };
    if (linkedKey) return { key: linkedKey, keySource: "link" };
    if (env.RECALL_PROJECT_KEY) return { key: env.RECALL_PROJECT_KEY, keySource: "variable" };
    if (remotes.origin) return { key: keyOfRemote(remotes.origin), keySource: "remote" };
    // A machine's name can change, so the first local key is kept.
    return {
      key: before?.key.startsWith("local:") ? before.key : localKey(root, machine),
      keySource: "local",
    };
  }
  const { key, keySource } = chooseKey();

  function findPause(): Pause | undefined {
    const rule = excludedBy(choices, checkout, remotes);
    if (rule) return { kind: "ignored", rule };
    const variable = forbiddenVariable(repository);
    if (variable) return { kind: "forbidden", variable };
    if (isReservedKey(key)) return { kind: "reserved", key };
    const unconfirmed = claims.filter(
      (claim) => !trusted.includes(claimDigest(claim)) && !isVouchedFor(claim, ownEnv),
    );
    if (unconfirmed.length > 0) return { kind: "untrusted", claims: unconfirmed };

    // A variable names a project on purpose, whatever the remote is.
    const differs = (other: CheckoutRecord) =>
      other.key !== key || (keySource === "remote" && other.remote !== remote);
    if (before && differs(before)) return { kind: "changed", before };
    const others = records.filter((record) => record !== before && differs(record));
    return others.length > 0 ? { kind: "shared", others } : undefined;
  }

  const memoryOn = isMemoryOn(settings.autoMemoryEnabled, { ...ownEnv, ...repository.env });
  const pause = findPause();
  return { checkout, root, dir, key, keySource, remote, memoryOn, claims, env, ownEnv, records, pause };
}

/**
 * Records that the checkout uses its memory directory, and returns whether that is news. Call it before a sync, and
 * also when the project is paused or ignored: Claude Code writes there all the same.
 */
export async function recordCheckout(project: Project, machine: Machine): Promise<boolean> {
  const known = project.records.some(
    ({ root }) => foldPath(root, machine) === foldPath(project.root, machine),
  );
  // A forbidden variable may have chosen where the record would go.
  if (known || project.pause?.kind === "forbidden") return false;
  await saveRecord(project.dir, project, machine);
  return true;
}

/** Claude Code hands a hook the repository's variables mixed in with the owner's. This takes them out again. */
function ownVariables(env: Env, repository: Env): Env {
  const named = new Set(Object.entries(repository).map(([name, value]) => `${name.toUpperCase()}=${value}`));
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => !named.has(`${name.toUpperCase()}=${value}`)),
  );
}

/** Two machines can hold unrelated work at one path, so the key tells machines apart too. */
function localKey(root: string, machine: Machine): string {
  return `local:${basename(root).toLowerCase()}-${sha256(`${machine.name}\n${root}`).slice(0, 8)}`;
}
