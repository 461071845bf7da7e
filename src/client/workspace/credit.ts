// Any process may be the first to see an edit: another session's hook, or `recall watch`. So a session claims its notes
// before it writes them, and whoever then finds them changed saves the text under that session.
import { randomUUID } from "node:crypto";
import { HOUR_MS, SECOND_MS } from "../../platform/clock.js";
import { checkSession } from "../../protocol/names.js";
import { editsToSave, hashOf, unsentEdits } from "../../sync/saved-edits.js";
import { isBlocked, scan } from "../../sync/scan.js";
import { ABSENT, baseOf, type SavedEdits } from "../../sync/state.js";
import { type Claim, claimId, editFiles } from "../home/edit-files.js";
import { type Folder, stateFile } from "../home/state-file.js";
import { diskOf, type LocalNote } from "./workspace.js";

type Env = NodeJS.ProcessEnv;

/** No hook follows a tool that fails or is refused, and its claim must not take an edit that is made much later. */
const CLAIM_MS = 30 * SECOND_MS;
/** The claim of a session that was killed is cleared away after this long. */
const ABANDONED_MS = HOUR_MS;

/** One call of a session's tool, and the notes of one folder that it may change. */
export interface ToolCall extends Pick<Claim, "session" | "endings"> {
  tool: string;
  folder: Folder;
}

const covers = ({ endings }: Pick<Claim, "endings">, path: string) =>
  endings.some((ending) => `/${path}`.endsWith(ending));

/** Saves the changes to claimed notes, each under the newest claim. Of the others, it saves those that `unclaimed` covers. */
async function saveChanges(
  env: Env,
  folder: Folder,
  claims: Claim[],
  unclaimed: string[] = [],
): Promise<void> {
  if (claims.length + unclaimed.length === 0) return;
  const [files, disk, state] = [editFiles(env, folder), diskOf(env, folder), stateFile(env, folder).load()];
  const unsent = unsentEdits(files.edits(), state);
  const saved = new Map(unsent.map((edit) => [edit.path, hashOf(edit)]));
  const local = scan(disk, state, folder.skipFolders ?? []);
  for (const path of new Set([...Object.keys(state.files), ...saved.keys(), ...local.notes.keys()])) {
    const [note, before] = [local.notes.get(path), saved.get(path) ?? baseOf(state.files[path])];
    if ((note?.sha256 ?? ABSENT) === before || isBlocked(local, path)) continue;
    const changedAt = note?.touchedAt ?? Date.now();
    const claim = claims.findLast(
      (claim) => covers(claim, path) && Math.abs(changedAt - claim.heardAt) < CLAIM_MS,
    );
    if (!(claim || covers({ endings: unclaimed }, path)) || files.isFull()) continue;
    const content = note && disk.read(note.name)?.toString();
    // Any other text is still being written.
    if (hashOf({ content }) !== (note?.sha256 ?? ABSENT)) continue;
    for (const edit of editsToSave({ path, content, session: claim?.session }, unsent, state))
      await files.saveEdit(edit);
  }
}

/** Before a tool runs. What its notes hold by now is somebody else's work, and is saved as that. */
export async function openClaim(env: Env, { folder, tool, session, endings }: ToolCall): Promise<void> {
  const files = editFiles(env, folder);
  await saveChanges(env, folder, files.claims(), endings);
  const now = Date.now();
  await files.saveClaim({ id: claimId(session, tool), session, endings, madeAt: now, heardAt: now });
}

/** After it has run, however long it had to wait for permission. `isCertain` means that it did write those notes. */
export async function closeClaim(env: Env, call: ToolCall, isCertain: boolean): Promise<void> {
  const { folder, tool, session, endings } = call;
  const [files, id, heardAt] = [editFiles(env, folder), claimId(session, tool), Date.now()];
  const claims = files.claims();
  const own = claims.find((claim) => claim.id === id);
  if (own) own.heardAt = heardAt;
  else if (isCertain) claims.push({ id, session, endings, madeAt: heardAt, heardAt });
  await saveChanges(env, folder, claims);
  files.discard([{ id }]);
}

/** Once a session's turn is over, none of its tools is at work. */
export async function closeClaimsOf(env: Env, folder: Folder, session: string): Promise<void> {
  const files = editFiles(env, folder);
  const claims = files.claims();
  await saveChanges(env, folder, claims);
  files.discard(
    claims.filter((claim) => claim.session === session || Date.now() - claim.heardAt > ABANDONED_MS),
  );
}

/** Runs `write`, and credits what it does to those notes to the session. It takes no lock and makes no request. */
export async function creditTo<Result>(
  session: string,
  env: Env,
  notes: LocalNote[],
  write: () => Promise<Result>,
): Promise<Result> {
  const tool = randomUUID();
  const calls = [...new Set(notes.map(({ folder }) => folder))].map((folder) => {
    const endings = notes.flatMap((note) => (note.folder === folder ? `/${note.filePath}` : []));
    return { folder, tool, session, endings };
  });
  for (const call of calls) await openClaim(env, call);
  try {
    return await write();
  } finally {
    for (const call of calls) await closeClaim(env, call, true);
  }
}

/**
 * For a note that is about to be written whole, though several sessions wrote its lines. Saves the texts that add one
 * session's lines after another's, so that the server comes to know whose each is.
 */
export async function saveByAuthor(env: Env, note: LocalNote, lines: { text: string; session?: string }[]) {
  const files = editFiles(env, note.folder);
  const sessions = [...new Set(lines.map(({ session }) => session))];
  let before = ABSENT;
  for (const [at, session] of sessions.entries()) {
    const soFar = new Set(sessions.slice(0, at + 1));
    const content = lines.flatMap((line) => (soFar.has(line.session) ? line.text : [])).join("");
    await files.saveEdit({ path: note.filePath, before, content, session });
    before = hashOf({ content });
  }
}

/** The session that a program names for all that it has Recall send. */
export function sessionIn(env: Env): string | undefined {
  const session = env.RECALL_SESSION?.trim();
  if (session) checkSession(session, "RECALL_SESSION");
  return session;
}

/** A folder's saved edits, for the engine. */
export function savedEditsOf(env: Env, folder: Folder): SavedEdits {
  const files = editFiles(env, folder);
  return {
    discard: files.discard,
    clear: (path) => files.discard(files.edits().filter((edit) => edit.path === (path ?? edit.path))),
    async list() {
      await saveChanges(env, folder, files.claims());
      return files.edits();
    },
  };
}
