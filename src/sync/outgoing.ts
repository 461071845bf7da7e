// The half of a sync that takes the disk's changes to the server.
import { SECOND_MS } from "../platform/clock.js";
import { stagedName } from "./disk.js";
import { fetchAll, inSendingOrder } from "./fetch.js";
import { findUnrelated, prefer } from "./first-sync.js";
import { draftHeldRemovals } from "./held-index.js";
import { findHalfRenames, inspect } from "./inspect.js";
import { planSync } from "./plan.js";
import { recordOutcome, recordPlan } from "./record.js";
import { lookAtReplaced } from "./replaced.js";
import type { Run } from "./run.js";
import { type Chain, chainFor, hashOf, tidyEdits } from "./saved-edits.js";
import type { Scan } from "./scan.js";
import { type Draft, draftWrites, type Outcome, screenWrites, sendBatch, sizeOf } from "./send.js";
import { baseOf, type Write } from "./state.js";
import { findVacating } from "./vacating.js";

/** A sync that is killed sends at most this much of its work again. */
const SAVE_EVERY_MS = SECOND_MS;

/** Plans what goes, and puts it in the outbox. Returns the scan brought up to date, and the outcomes so far. */
export async function fillOutbox(run: Run, scanned: Scan) {
  const { state, disk, exchange, missingNotes } = run;
  const planFor = (scan: Scan) => planSync(state, scan, disk.rules, missingNotes);
  let plan = planFor(scanned);
  const inspected = await inspect(run, scanned, plan);
  if (inspected) plan = planFor(inspected);
  let local = inspected ?? scanned;
  if (missingNotes === "restore") {
    local = moveDamageOut(run, local, plan.damaged);
    plan = planFor(local);
  }

  const removals = missingNotes === "delete" ? await draftHeldRemovals(exchange, state, plan) : [];
  const isUnsent = ({ id }: { id: string }) => !state.outbox.some(({ replacedId }) => replacedId === id);
  const late = lookAtReplaced(disk, state)
    .edited.filter(isUnsent)
    .map(
      ({ id, path, content, sha256 }): Draft => ({
        filePath: path,
        content,
        baseSha256: sha256,
        detached: true,
        replacedId: id,
      }),
    );
  recordPlan(state, plan, local);
  const { drafts, scan } = await draftWrites(run, plan, local);

  const unrelated = new Set(findUnrelated(state, drafts));
  const paths = [...unrelated].map(({ filePath }) => filePath);
  const preference = paths.length > 0 ? await run.choose?.(paths, run.projectKey) : undefined;
  const theirs = preference && (await fetchAll(exchange, run.pace, state, paths));
  const chosen = drafts.flatMap((draft): Draft[] => {
    if (!unrelated.has(draft)) return [draft];
    if (theirs) return prefer(preference, draft, theirs.get(draft.filePath) ?? {}, state, scan);
    return [{ ...draft, remark: state.files[draft.filePath]?.lostBase ? "baseLost" : "joined" }];
  });

  const unsent = await tidyEdits(run);
  const chains = chosen.map((draft) => chainFor(draft, unsent, state, run.session));
  const earlier = await sendEarlier(run, chains, scan);
  const screened = await screenWrites(run, [...removals, ...late, ...earlier.drafts]);
  const halves = missingNotes === "delete" ? [] : await findHalfRenames(run, scan, screened);
  const withheld = [...screened.withheld, ...halves];
  for (const outcome of withheld) settle(run, outcome, scan);
  await addToOutbox(
    run,
    screened.writes.filter((write) => !halves.some((half) => half.write === write)),
  );
  return { scan, plan, outcomes: [...earlier.outcomes, ...withheld] };
}

/**
 * Sends the saved texts that come before the disk's, one of each note at a time, since a text can be a base only once
 * it is accepted. One that is held or refused is passed over: the next has what it added, unless that was removed.
 */
async function sendEarlier(run: Run, chains: Chain[], scan: Scan) {
  const outcomes: Outcome[] = [];
  let left = chains;
  while (left.some(({ earlier }) => earlier.length > 0)) {
    const turns = left.flatMap(({ earlier: [edit], draft }): Draft[] => {
      if (!edit) return [];
      const turn = { ...draft, content: edit.content, session: edit.session };
      return [
        edit.path === draft.renamedFrom ? { ...turn, filePath: edit.path, renamedFrom: undefined } : turn,
      ];
    });
    const { writes } = await screenWrites(run, turns);
    await addToOutbox(run, writes);
    const sent = await sendOutbox(run, scan);
    const isTurn = new Set(writes);
    const byPath = new Map(
      sent.filter(({ write }) => isTurn.has(write)).map((each) => [each.write.filePath, each]),
    );
    outcomes.push(...sent.filter(({ kind, write }) => kind !== "withheld" || !isTurn.has(write)));
    left = left.flatMap(({ earlier, draft }): Chain[] => {
      const outcome = byPath.get(draft.filePath) ?? byPath.get(draft.renamedFrom ?? "");
      if (outcome?.kind === "forgotten") return [];
      if (outcome?.kind !== "answered") return [{ earlier: earlier.slice(1), draft }];
      const renamedFrom = outcome.write.renamedFrom ? undefined : draft.renamedFrom;
      const next = { ...draft, renamedFrom, baseSha256: hashOf(outcome.write), remark: undefined };
      return [{ earlier: earlier.slice(1), draft: next }];
    });
  }
  return { outcomes, drafts: left.map(({ draft }) => draft) };
}

/** A write is saved before it goes, so that after a crash it goes again under the same id. */
export async function addToOutbox({ state, save }: Run, writes: Write[]): Promise<void> {
  state.outbox = inSendingOrder([...state.outbox, ...writes], ({ filePath }) => filePath, sizeOf);
  if (writes.length > 0) await save();
}

/** Sends the renames whose old names have been given to other texts. Each frees a name, which may end another. */
export async function sendVacating(run: Run, scan: Scan): Promise<Outcome[]> {
  const unsent = await tidyEdits(run);
  const drafts = findVacating(run.disk, run.state, scan).map((draft) => ({
    ...draft,
    session: unsent.find(({ path }) => path === draft.filePath)?.session ?? run.session,
  }));
  const { writes } = await screenWrites(run, drafts);
  await addToOutbox(run, writes);
  const outcomes = await sendOutbox(run, scan);
  const hasMoved = outcomes.length > 0 && outcomes.every(({ kind }) => kind === "answered");
  return hasMoved ? [...outcomes, ...(await sendVacating(run, scan))] : outcomes;
}

export async function sendOutbox(run: Run, scan: Scan): Promise<Outcome[]> {
  const { state, clock } = run;
  const outcomes: Outcome[] = [];
  for (let savedAt = clock.now(); state.outbox.length > 0; ) {
    const batch = await sendBatch(run.exchange, run.pace, state.outbox);
    for (const outcome of batch) settle(run, outcome, scan);
    state.outbox = state.outbox.slice(batch.length);
    outcomes.push(...batch);
    run.onProgress?.("Sent", outcomes.length, outcomes.length + state.outbox.length);
    if (clock.now() - savedAt < SAVE_EVERY_MS) continue;
    await run.save();
    savedAt = clock.now();
  }
  return outcomes;
}

/** Records an outcome. A text that can stay neither here nor on the server is moved out of the directory. */
function settle({ state, disk, dryRun, edits }: Run, outcome: Outcome, { notes }: Scan): void {
  const { filePath: path, replacedId, detached } = outcome.write;
  const isErased = outcome.kind === "forgotten";
  if (isErased) edits?.clear(path);
  const name = replacedId ? stagedName(replacedId) : detached ? undefined : notes.get(path)?.name;
  if (name && !dryRun && (isErased || (replacedId && outcome.kind === "withheld")) && disk.read(name)) {
    state.notices.push({ kind: isErased ? "setAside" : "movedOut", path, movedTo: disk.setAside(name) });
    if (!replacedId) notes.delete(path);
  }
  recordOutcome(state, outcome);
}

/** Makes the damaged notes missing, so that they come back like any other. What they held is kept. */
function moveDamageOut({ state, disk, dryRun }: Run, scan: Scan, damaged: { path: string }[]): Scan {
  const hasNul = scan.blocked.filter(({ path, cause }) => cause.kind === "nul" && baseOf(state.files[path]));
  const notes = new Map(scan.notes);
  for (const { path } of [...damaged, ...hasNul]) {
    const { name = path, size } = notes.get(path) ?? {};
    notes.delete(path);
    if (dryRun) continue;
    if (size === 0) disk.remove(name);
    else state.notices.push({ kind: "movedOut", path, movedTo: disk.setAside(name) });
  }
  return { ...scan, notes, blocked: scan.blocked.filter((entry) => !hasNul.includes(entry)) };
}
