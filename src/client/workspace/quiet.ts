// Most sessions start with nothing new on either side. Loading protobuf and the SDK would take longer than all the rest
// of such a start, so this asks the one question in JSON. Whatever else it hears, a real sync follows and deals with it.
import type { IncomingMessage } from "node:http";
import { isoTime, systemClock } from "../../platform/clock.js";
import { withoutSpace } from "../../protocol/people.js";
import { sha256 } from "../../protocol/sha256.js";
import { identifyAs } from "../../sdk/credential.js";
import { routeTo } from "../../sdk/route.js";
import { parseServerUrl } from "../../sdk/server-url.js";
import { verifyCheckpoint } from "../../sync/checkpoints.js";
import { planSync } from "../../sync/plan.js";
import { recordPlan } from "../../sync/record.js";
import { scan } from "../../sync/scan.js";
import { openFork, type SyncState } from "../../sync/state.js";
import { readAccess } from "../home/access.js";
import { withLock } from "../home/lock.js";
import { isSameMembership, readMembership } from "../home/membership.js";
import { type OldKey, oldKeysOf } from "../home/old-keys.js";
import { readPerson } from "../home/person.js";
import { readDevice, serverUrl } from "../home/settings.js";
import { type Folder, savedFolder, stateFile, statePath } from "../home/state-file.js";
import { toServer } from "../own-space.js";
import { diskOf, type Workspace } from "./workspace.js";

/** Far above an answer that lists nothing. */
const MAX_ANSWER_BYTES = 64 * 1024;

/** `ListChangesResponse` in JSON, which leaves out what is empty. */
interface Answer {
  projects: { files?: unknown; error?: unknown; has_more?: boolean; proof?: string[]; carried_to?: string }[];
  checkpoint: { tree_size: string; root_hash: string; signed_note: string; verifier_key: string };
  authkey_expires_at?: string;
  membership?: {
    person?: string;
    grant?: { team?: string[]; read_only?: boolean };
    limits?: { projects?: string[]; read_only?: boolean };
  };
}

/**
 * Whether a sync would find nothing to do. If so, this has counted as one: the checkpoint is proved and saved.
 * With `onlyLooks` it is only proved, which spares a caller that asks every few seconds the locks and the wait for the disk.
 */
export async function confirmQuiet(
  { env, folders }: Workspace,
  signal: AbortSignal,
  { onServerVersion, onlyLooks }: { onServerVersion?(version: string): void; onlyLooks?: boolean },
): Promise<boolean> {
  try {
    const lastSyncAt = isoTime(systemClock.now());
    const membership = readMembership(env);
    if (!membership || folders.some((folder) => (readPerson(env, folder) ?? "") !== membership.person))
      return false;
    // A team's folder that is held after a lapse is let go by a real sync.
    if (!membership.readOnly && folders.some(({ readOnly }) => readOnly)) return false;
    const resting = folders.flatMap((folder) => atRest(env, folder) ?? []);
    if (resting.length < folders.length) return false;
    const oldKeys = folders.flatMap((folder) => oldKeysOf(env, folder));
    const { answer, version } = await listChanges(env, membership.person, resting, oldKeys, signal);
    onServerVersion?.(version);
    if (!version || !isSameMembership(membership, membershipIn(answer))) return false;
    if (answer.projects.slice(resting.length).some(({ files, error }) => files || error)) return false;

    const { tree_size, root_hash, signed_note: signedNote, verifier_key: verifierKey } = answer.checkpoint;
    const offered = { treeSize: BigInt(tree_size), rootHash: fromBase64(root_hash), signedNote, verifierKey };
    for (const [at, { state }] of resting.entries()) {
      const { files, error, has_more, proof = [], carried_to } = answer.projects[at] ?? { error: true };
      if (files || error || has_more) return false;
      const checkpoint = verifyCheckpoint(state.checkpoint, {
        checkpoint: offered,
        proof: proof.map(fromBase64),
      });
      const authkeyExpiresAt = answer.authkey_expires_at;
      Object.assign(state, {
        checkpoint,
        lastSyncAt,
        authkeyExpiresAt,
        carriedTo: carried_to && withoutSpace(membership.person, carried_to),
      });
    }
    if (!onlyLooks) await Promise.all(resting.map((each) => saveIfUntouched(env, each, signal)));
    return true;
  } catch {
    return false;
  }
}

function membershipIn({ membership: { person = "", grant = {}, limits = {} } = {} }: Answer) {
  const readOnly = Boolean(grant.read_only || limits.read_only);
  return { person, team: grant.team ?? [], readOnly, projects: limits.projects ?? [] };
}

const fromBase64 = (text: string) => Buffer.from(text, "base64");

interface Resting {
  folder: Folder;
  state: SyncState;
  /** The state as it was read. */
  saved: string;
}

function atRest(env: NodeJS.ProcessEnv, folder: Folder): Resting | undefined {
  const found = savedFolder(env, folder);
  if (!found) return undefined;
  const { state } = found;
  const saved = JSON.stringify(state);
  const disk = diskOf(env, folder);
  const local = scan(disk, state, folder.skipFolders ?? []);
  const plan = planSync(state, local, disk.rules);
  const work = [...Object.values(plan), state.outbox, state.incoming, state.replaced, state.unwritten];
  if (state.needsBases || openFork(state) || work.some((list) => list.length > 0)) return undefined;
  recordPlan(state, plan, local);
  return { folder: { ...found.folder, remote: folder.remote, remoteHost: folder.remoteHost }, state, saved };
}

function saveIfUntouched(env: NodeJS.ProcessEnv, { folder, state, saved }: Resting, signal: AbortSignal) {
  return withLock(statePath(env, folder), signal, async (_signal, requireLock) => {
    const store = stateFile(env, folder);
    if (JSON.stringify(store.load()) !== saved) return;
    requireLock();
    await store.save(state);
  });
}

async function listChanges(
  env: NodeJS.ProcessEnv,
  person: string,
  folders: Resting[],
  oldKeys: OldKey[],
  signal: AbortSignal,
): Promise<{ answer: Answer; version: string }> {
  const origin = parseServerUrl(serverUrl(env), { allowCleartext: true });
  const [device, token, authkey] = [
    readDevice(env, origin),
    env.RECALL_TOKEN?.trim(),
    env.RECALL_AUTHKEY?.trim(),
  ];
  parseServerUrl(origin, { allowCleartext: device?.allowCleartext || env.RECALL_ALLOW_CLEARTEXT === "1" });
  const hasNewAuthkey = device && authkey && readAccess(env, device)?.authkeySha256 !== sha256(authkey);
  if (!token && (!device || hasNewAuthkey))
    throw new Error("the machine has to enroll, or to record its authkey");

  const projects = folders.map(
    ({ folder: { projectKey, remote, remoteHost }, state: { cursor, checkpoint } }) => ({
      ...{ projectKey, remote, remoteHost, cursor: `${cursor}` },
      checkpoint: { ...checkpoint, signedNote: undefined },
    }),
  );
  const old = oldKeys.map(({ projectKey, cursor }) => ({ projectKey, cursor: `${cursor}` }));
  const body = Buffer.from(
    JSON.stringify(toServer(person, { projects: [...projects, ...old], pageSize: 1 })),
  );
  const url = new URL("/recall.v1.SyncService/ListChanges", origin);
  const identify = identifyAs(token ? { token } : device, systemClock);
  const headers = { "content-type": "application/json", ...identify(url, () => body) };
  const { request, agent } = await routeTo(origin, undefined);
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request(url, { method: "POST", headers, agent, signal }, resolve).on("error", reject).end(body),
    );
    let text = "";
    for await (const chunk of response.setEncoding("utf8")) {
      text += chunk;
      if (text.length > MAX_ANSWER_BYTES) break;
    }
    return { answer: JSON.parse(text), version: `${response.headers["recall-version"] ?? ""}` };
  } finally {
    agent.destroy();
  }
}
