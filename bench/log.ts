import { join } from "node:path";
import type { AuditEvent } from "../src/audit/actions/index.js";
import { ACTIONS } from "../src/audit/actions/index.js";
import { encodeLeaf } from "../src/audit/leaf.js";
import { isoTime, SECOND_MS } from "../src/platform/clock.js";
import { sha256 } from "../src/protocol/sha256.js";
import { insertLeaf } from "../src/store/audit-log.js";
import { indexLogStep, isLogStepDue } from "../src/store/log-index.js";
import { Store } from "../src/store/store.js";
import { HOST } from "../src/store/transaction.js";
import { amount, medians, type Row, timed } from "./figures.js";
import { newDir, startRecall } from "./rig.js";

const LEAVES = 1_000_000;
const BATCH = 10_000;
const START = Date.now() - LEAVES * SECOND_MS;

/** Two devices take turns, each in a project of its own: asking for one in the other's project is the worst case. */
function leafAt(seq: number): string {
  const side = seq % 2;
  const project_key = seq === 7 ? "bench/rare" : `bench/${side}`;
  const subject = {
    project_key,
    file_path: `notes/${(seq * 7919) % 10_000}.md`,
    deleted: false,
    stored_sha256: sha256(`${seq}`),
    base_sha256: sha256(`${seq - 1}`),
    merged: false,
    merge_job: null,
    session: `session-${Math.floor(seq / 40)}`,
  };
  const event: AuditEvent =
    seq % 5 ? { action: "push", subject } : { action: "pull", subject: { project_key } };
  const actor = { kind: "device", id: `dev_${side}`, name: `laptop-${side}`, agent: "bench" } as const;
  return encodeLeaf({ ...event, seq, at: isoTime(START + seq * SECOND_MS), actor, request: null });
}

/** The leaves are written straight into the table, since a million pushes take minutes. */
async function fill(dir: string) {
  const store = Store.open(join(dir, "recall.db"));
  const bytes = () =>
    store.db.value<number>("SELECT sum(pgsize) FROM dbstat WHERE name GLOB 'log_index*'") ?? 0;
  for (let done = 0; done < LEAVES; done += BATCH) {
    await store.write(HOST, (tx) => {
      for (let seq = done; seq < done + BATCH; seq++) insertLeaf(tx, seq, Buffer.from(leafAt(seq)));
    });
    store.refresh();
  }
  const before = process.cpuUsage();
  while (isLogStepDue(store.db)) await store.write(HOST, indexLogStep);
  const { user, system } = process.cpuUsage(before);
  const cost = { microseconds: (user + system) / LEAVES, bytes: bytes() / LEAVES };
  store.close();
  return cost;
}

const FILTERS = {
  "the newest changes": { actions: [...ACTIONS.keys()].filter((action) => action !== "pull") },
  "one old leaf": { projectKey: "bench/rare" },
  "one note of 10,000": { projectKey: "bench/1", filePath: "notes/7919.md" },
  "an old hour of one device": {
    device: "laptop-0",
    since: isoTime(START),
    until: isoTime(START + 3600 * SECOND_MS),
  },
  "an old session": { session: "session-3" },
  "a name that nothing has": { device: "nobody" },
  "common parts that never meet": { device: "laptop-0", projectKey: "bench/1", actions: ["push", "pull"] },
};

export async function log(): Promise<Row[]> {
  const dir = newDir();
  const cost = await fill(dir);
  const server = await startRecall(dir);
  const measures = Object.entries(FILTERS).map(([name, filter]) => [
    name,
    () => timed(() => server.client.audit.findEntries(filter)),
  ]);
  const got = await medians<string>(5, Object.fromEntries(measures));
  await server.stop();
  return [
    ...Object.entries(got).map(([name, ms]) =>
      amount(`Filtering a million leaves: ${name}`, " ms", ms, { atMost: 250 }),
    ),
    amount("The log's index, a leaf", " bytes", cost.bytes, { atMost: 16 }),
    amount("Indexing a leaf, in processor time", " µs", cost.microseconds, { atMost: 30 }),
  ];
}
