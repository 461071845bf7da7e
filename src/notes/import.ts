import { z } from "zod";
import { parseJson } from "../protocol/json.js";
import { checkFilePath, checkProjectKey } from "../protocol/names.js";
import { notFound, Refusal } from "../protocol/refusal.js";
import { parsePublicKey } from "../signing/keys.js";
import { hashed } from "../store/contents.js";
import { insertAuthkey } from "../store/credentials.js";
import { insertDevice } from "../store/devices.js";
import { fileSubject, findFile, setFile, setTombstone } from "../store/files.js";
import type { Source } from "../store/import-source.js";
import { insertJob, type Side } from "../store/jobs.js";
import { findBase } from "../store/note-ids.js";
import type { Transaction } from "../store/transaction.js";
import { addVersion, markWritesAsSent } from "../store/versions.js";
import { mergeHiddenEdits } from "./hidden-edits.js";

/** What the source means by an authkey with no `max_devices`. */
const DEFAULT_MAX_DEVICES = 25;

const flag = z.number().default(0).transform(Boolean);
const time = z.iso.datetime({ precision: 3 });
const note = { projectKey: z.string(), filePath: z.string() };
const json = z
  .string()
  .transform(parseJson)
  .refine((value) => value !== undefined, "not JSON");

const FILE = z.object({
  ...note,
  content: z.string(),
  sourceEnv: z.string().default(""),
  updatedAt: time,
  deleted: flag,
});
const DEVICE = z.object({
  id: z.string(),
  name: z.string(),
  publicKey: z.string().refine(parsePublicKey, "not a sound Ed25519 key"),
  scope: z.enum(["sync", "admin", "worker"]),
  agent: z.string().default(""),
  ephemeral: flag,
  authkeyId: z.string().optional(),
  createdAt: time,
  lastSeen: time.optional(),
  revokedAt: time.optional(),
});
const AUTHKEY = z.object({
  id: z.string(),
  keySha256: z.string(),
  tag: z.string().default(""),
  ephemeral: flag,
  maxDevices: z.number().default(DEFAULT_MAX_DEVICES),
  createdAt: time,
  expiresAt: time,
  revokedAt: time.optional(),
});
const SIDE = z.object({ content: z.string(), source_env: z.string().nullish(), updated_at: time });
const JOB = z.object({
  ...note,
  id: z.string(),
  state: z.enum(["queued", "leased", "failed"]),
  payload: json.pipe(z.object({ stored: SIDE, incoming: SIDE })),
  result: json.pipe(SIDE).optional(),
  attempt: z.number(),
  link: z.number().default(0),
  error: z.string().optional(),
  createdAt: time,
});

type RawRow = Record<string, unknown>;

/** Brings the source's rows across, each with a leaf, since its log may have begun after they were written. */
export function importRows(tx: Transaction, source: Source, name: string) {
  const invalidRows: { table: string; name: string; reason: string }[] = [];

  function importEach<Row>(
    table: string,
    shape: z.ZodType<Row>,
    add: (tx: Transaction, row: Row) => void,
    wanted = (_: RawRow) => true,
  ) {
    let added = 0;
    for (const raw of source.rows<RawRow>(table)) {
      if (!wanted(raw)) continue;
      try {
        tx.attempt(() => add(tx, shape.parse(raw)));
        added++;
      } catch (error) {
        if (!(error instanceof z.ZodError || error instanceof Refusal)) throw error;
        const reason = error instanceof Refusal ? error.message.split(";")[0] : describe(error);
        const id = raw.id ?? `${raw.filePath} (${raw.projectKey})`;
        invalidRows.push({ table, name: `${id}`, reason: `${reason}` });
      }
    }
    return added;
  }

  const seq = tx.record({ action: "import", subject: { source: name } });
  const importFiles = (deleted: boolean) =>
    importEach("memory_files", FILE, importFile, (row) => Boolean(row.deleted) === deleted);
  const imported = {
    leaves: seq,
    notes: importFiles(false),
    tombstones: importFiles(true),
    authkeys: importEach("authkeys", AUTHKEY, importAuthkey),
    devices: importEach("devices", DEVICE, importDevice),
    jobs: importEach("jobs", JOB, importJob, ({ kind, state }) => kind === "merge" && state !== "done"),
  };
  // The source's text of these notes lacked an edit, so no restore may take it for a state to go back to.
  for (const note of mergeHiddenEdits(tx)) markWritesAsSent(tx, note);
  const leftBehind = {
    passkeys: source.count("admin_credentials"),
    evaluations: source.count("evaluations"),
    invalidRows,
  };
  return { imported, leftBehind };
}

function describe({ issues }: z.ZodError): string {
  return issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join(", ");
}

function importFile(tx: Transaction, file: z.infer<typeof FILE>): void {
  checkProjectKey(file.projectKey);
  checkFilePath(file.filePath);
  const asOfThen = { ...tx, at: file.updatedAt };
  // A tombstone's last content becomes a version, so that it can be restored.
  if (!file.deleted || file.content !== "")
    setFile(asOfThen, file, "write", hashed(file.content), file.sourceEnv);
  if (file.deleted) setTombstone(asOfThen, file, file.sourceEnv);
}

function importAuthkey(tx: Transaction, { keySha256, ...key }: z.infer<typeof AUTHKEY>): void {
  const { id, tag, ephemeral, maxDevices, revokedAt } = key;
  insertAuthkey(tx, { ...key, secretSha256: keySha256 });
  tx.record({
    action: "authkey_import",
    subject: { authkey_id: id, tag, ephemeral, max_devices: maxDevices, revoked: revokedAt !== undefined },
  });
}

function importDevice(tx: Transaction, device: z.infer<typeof DEVICE>): void {
  const subject = { ...insertDevice(tx, device), revoked: device.revokedAt !== undefined };
  tx.record({ action: "device_import", subject });
}

/** A leased job is queued again, since its worker is talking to the old server. */
function importJob(tx: Transaction, job: z.infer<typeof JOB>): void {
  const { payload, result, link: depth, ...row } = job;
  if (!findFile(tx, job)) throw notFound("its note did not come across");
  const state = job.state === "failed" ? "failed" : "queued";
  const seq = tx.record({
    action: "job_import",
    subject: { job_id: job.id, ...fileSubject(job), state, attempt: job.attempt },
  });

  // The job may hold the only copy of a text, so that goes into the history too.
  function keep(side: z.infer<typeof SIDE>): Side {
    const text = hashed(side.content);
    const sourceEnv = side.source_env ?? "";
    if (!findBase(tx, job, [text.sha256]))
      addVersion({ ...tx, at: side.updated_at }, job, "sent", text, { sourceEnv, seq });
    return { sha256: text.sha256, sourceEnv, updatedAt: side.updated_at };
  }

  const [stored, incoming] = [keep(payload.stored), keep(payload.incoming)];
  if (result) keep(result);
  // With no flagged text, it counts as a job that still hides its edit.
  insertJob(tx, { ...row, state, stored, incoming, depth });
}
