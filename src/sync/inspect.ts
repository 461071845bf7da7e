// Two things cannot be told from hashes alone: a rename with an edit, and a write that was cut short. In the rare scan
// that may hold either, the bases' texts are read from the server and compared with the disk's.
import { createHash } from "node:crypto";
import { isMassLoss } from "./damage.js";
import { fetchAll } from "./fetch.js";
import { isCutShort } from "./looks.js";
import type { Plan } from "./plan.js";
import { canMove, findResembling, mayHaveMovedAway, resembles } from "./renames.js";
import type { Run } from "./run.js";
import type { Scan } from "./scan.js";
import type { Outcome } from "./send.js";
import { ABSENT, baseOf, type Write } from "./state.js";

/** The scan with what the comparison shows, or undefined if the plan leaves nothing to compare. */
export async function inspect(run: Run, scan: Scan, plan: Plan) {
  const { disk, state } = run;
  const gone = [...plan.delete.map(({ path }) => path), ...plan.hold, ...plan.refill];
  const movedAway = plan.adopt.filter((path) => !scan.notes.has(path) && mayHaveMovedAway(state.files[path]));
  const edits = plan.send.filter(({ renamedFrom }) => !renamedFrom).map(({ path }) => path);
  const isNew = (path: string) => baseOf(state.files[path]) === ABSENT;
  const [created, missing] = [edits.filter(isNew).filter(canMove), [...gone, ...movedAway].filter(canMove)];
  const mayHaveMoved = created.length > 0 ? missing : [];
  const shrunk = edits.filter(
    (path) => (scan.notes.get(path)?.size ?? 0) < (state.files[path]?.server?.size ?? 0),
  );
  const mayBeCut = isMassLoss(shrunk.length + gone.length + plan.damaged.length, state) ? shrunk : [];
  if (mayHaveMoved.length + mayBeCut.length === 0) return undefined;

  const theirs = await fetchBases(run, [...mayHaveMoved, ...mayBeCut]);
  const notes = new Map(scan.notes);
  const read = (path: string) => disk.read(notes.get(path)?.name ?? path)?.toString() ?? "";
  const textsOf = (paths: string[], textOf: typeof read) =>
    new Map(paths.map((path) => [path, textOf(path)]));
  const theirText = (path: string) => theirs.get(path) ?? "";
  const others = mayHaveMoved.length > 0 ? [...notes.keys()].filter((path) => !isNew(path)).map(read) : [];
  const resembling = findResembling(textsOf(created, read), textsOf(mayHaveMoved, theirText), others);

  for (const from of mayHaveMoved.filter((path) => theirs.get(path) === undefined)) {
    // The server has erased its text, so only the hash is left to go by.
    const to = created.find((path) => startsWithText(read(path), baseOf(state.files[from])));
    if (to) resembling.set(to, from);
  }

  for (const [path, note] of notes) {
    if (resembling.has(path)) notes.set(path, { ...note, resembles: resembling.get(path) });
    else if (theirs.has(path) && isCutShort(read(path), theirText(path)))
      notes.set(path, { ...note, look: note.look ?? "cutShort" });
  }
  return { ...scan, notes };
}

/** Whether some first lines of a text have that hash. */
function startsWithText(text: string, sha256: string): boolean {
  const hash = createHash("sha256");
  return text.split(/(?<=\n)/).some((line) => hash.update(line).copy().digest("hex") === sha256);
}

/** Of the deletes among `writes`, those whose note seems to be here under a name that cannot be sent. */
export async function findHalfRenames(
  run: Run,
  scan: Scan,
  { writes, withheld }: { writes: Write[]; withheld: Outcome[] },
) {
  const { disk, state } = run;
  const deletes = writes.filter(({ content }) => content === undefined);
  const readable = scan.blocked.filter(({ cause }) =>
    ["nul", "notUtf8", "conflictCopy", "notMarkdown"].includes(cause.kind),
  );
  const stuck = [...readable.map(({ path }) => path), ...withheld.map(({ write }) => write.filePath)].filter(
    (path) => baseOf(state.files[path]) === ABSENT,
  );
  if (deletes.length === 0 || stuck.length === 0) return [];

  const bases = await fetchBases(
    run,
    deletes.map(({ filePath }) => filePath),
  );
  const textOf = (path: string) =>
    disk
      .read(scan.notes.get(path)?.name ?? path)
      ?.toString()
      .replaceAll("\0", "");
  const texts = stuck.map((path) => ({ path, text: textOf(path) ?? "" }));
  return deletes.flatMap((write): Outcome[] => {
    const other = texts.find(({ text }) => resembles(text, bases.get(write.filePath) ?? ""))?.path;
    return other ? [{ kind: "withheld", write, cause: { kind: "renamed", other } }] : [];
  });
}

/** The texts of notes' bases. Most are still the server's current ones, which come many to a request. */
async function fetchBases({ state, exchange, pace }: Run, paths: string[]) {
  const current = await fetchAll(exchange, pace, state, paths);
  const texts = new Map<string, string | undefined>();
  for (const path of paths) {
    const [base, { file, text } = {}] = [baseOf(state.files[path]), current.get(path)];
    texts.set(path, file?.sha256 === base ? text : await exchange.textOf(path, base));
  }
  return texts;
}
