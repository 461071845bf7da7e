import { MINUTE_MS } from "../../src/platform/clock.js";
import { RecallError } from "../../src/sdk/index.js";
import { readContent } from "../../src/store/contents.js";
import { findFile, listFiles } from "../../src/store/files.js";
import { listJobs } from "../../src/store/jobs.js";
import { handleJob } from "../../src/worker/handle-job.js";
import { createTestClock } from "../support/clock.js";
import { backUp, createDevice } from "../support/device.js";
import { projectKey } from "../support/notes.js";
import { startServer } from "../support/server.js";
import { createLedger } from "./ledger.js";
import { edit } from "./owner.js";
import { createRandom } from "./random.js";

const STEPS = 70;
const START = Date.parse("2027-01-15T08:00:00Z");
const NETWORK = ["batchPush", "pull", "findBases"];

class Fault extends Error {}

/** Runs one seed against a server of its own. Returns what happened, and how the outcome breaks the promise. */
export async function simulate(t, seed) {
  const random = createRandom(seed);
  const ledger = createLedger();
  const trace = [];
  const server = await startServer(t, { clock: createTestClock(START) });
  const worker = random.chance(0.6) ? await server.enroll({ scope: "worker" }) : undefined;
  const client = { ...server.root.sync, batchPush };
  const devices = Array.from({ length: 3 + random.below(3) }, (_, at) =>
    createDevice(server, { name: `d${at}`, client }),
  );
  const offline = new Set();
  const onTheWire = [];
  const leases = [];
  let restore;

  const db = () => server.context.store.db;
  const textOf = (row) => (row && !row.deleted ? readContent(db(), row.sha256) : "");
  /** All that the server could still put into a file. */
  const serverTexts = (filePath) =>
    [
      ...listFiles(db(), projectKey),
      ...listJobs(db(), undefined, 1000)
        .filter(({ state }) => state !== "done")
        .flatMap((job) =>
          [job.stored, job.incoming, job.result ?? job.stored].map((side) => ({ ...job, ...side })),
        ),
    ]
      .filter((row) => !filePath || row.filePath === filePath)
      .map(textOf);

  /** Tells the ledger of each edit that beats a delete. */
  async function batchPush(request) {
    const revivals = request.files.filter(
      ({ filePath, baseSha256 }) => baseSha256 && findFile(db(), { projectKey, filePath })?.deleted,
    );
    const response = await server.root.sync.batchPush(request);
    for (const { content } of revivals) ledger.keptByEdit(content);
    for (const { filePath, declined } of response.results) {
      if (declined) ledger.keptByEdit(serverTexts(filePath).join("\n"));
    }
    return response;
  }

  /** Loses and doubles messages, edits in mid-sync, and crashes. After a crash, nothing of that sync takes effect. */
  function faults(device) {
    let crashed = false;
    const maybeCrash = (when) => {
      if (!crashed && random.chance(0.012)) crashed = trace.push(`  crash ${when}`);
      if (crashed) throw new Fault();
    };
    const maybeLose = (what) => {
      if (random.chance(0.05) && trace.push(`  lost ${what}`)) throw new Fault();
    };
    async function overNetwork(step, proceed, request) {
      if (step === "batchPush" && random.chance(0.2)) onTheWire.push(request);
      maybeLose(`${step} request`);
      const answer = await proceed();
      maybeLose(`${step} reply`);
      return answer;
    }
    return (step, proceed, request) => {
      maybeCrash(`before ${step}`);
      // An edit between the last look at a file and its replacement is one that no program could see.
      if (!["commit", "remove"].includes(step) && random.chance(0.02)) {
        trace.push(`  meanwhile ${edit(device, random, ledger)}`);
      }
      return NETWORK.includes(step) ? overNetwork(step, proceed, request) : proceed();
    };
  }

  async function sync(device, options) {
    const report = await device.sync({ missingNotes: "delete", ...options });
    const { waiting } = device.pending();
    if (!options?.sendOnly && waiting.length === 0) ledger.healed(device);
    trace.push(`  ${JSON.stringify(device.notes())}${report.healed ? " healed" : ""}`);
    return report;
  }

  async function claim() {
    const { job } = await worker.jobs.claimJob({ kinds: ["merge"], leaseSeconds: 120 });
    if (job) leases.push(job);
    return job;
  }

  async function settle() {
    const [job] = leases.splice(random.below(leases.length), 1);
    const model = { ask: async () => ({ kind: "failed", why: "there is no model here" }) };
    const outcome = await handleJob(job, { client: worker, model, clock: server.clock }).catch((error) => {
      // A restore took the job away.
      if (error.reason !== "not_found") throw error;
    });
    trace.push(`  ${outcome?.kind} ${outcome?.state} ${JSON.stringify(serverTexts())}`);
  }

  const actions = {
    edit: [30, (device) => trace.push(`  ${edit(device, random, ledger)}`)],
    sync: [28, (device) => offline.has(device) || sync(device, { around: faults(device) })],
    send: [7, (device) => offline.has(device) || sync(device, { around: faults(device), sendOnly: true })],
    "go off or on line": [
      4,
      (device) => offline.delete(device) || (random.chance(0.5) && offline.add(device)),
    ],
    "late duplicate": [3, () => onTheWire.length > 0 && batchPush(random.pick(onTheWire))],
    "clock jump": [3, () => server.advance(random.pick([-90, -1, 1, 3, 6, 45]) * MINUTE_MS)],
    "worker claims": [8, () => worker && claim()],
    "worker settles": [6, () => leases.length > 0 && settle()],
    "worker dies": [1, () => leases.splice(0)],
    "back up": [1, () => (restore = backUp(server))],
    restore: [
      1,
      async () => {
        if (!restore) return;
        await restore();
        const unanswered = devices.flatMap(({ store }) => store.load().unanswered);
        const inFlight = [...unanswered, ...onTheWire.flatMap(({ files }) => files)].map(
          ({ content }) => content,
        );
        const onDisks = devices.flatMap((device) => Object.values(device.notes()));
        ledger.restored(devices, [...serverTexts(), ...onDisks, ...inFlight]);
      },
    ],
  };

  for (let step = 0; step < STEPS; step++) {
    const name = random.weighted(Object.entries(actions).map(([name, [weight]]) => [weight, name]));
    const device = random.pick(devices);
    trace.push(`${device.name} ${name}`);
    try {
      await actions[name][1](device);
    } catch (error) {
      const isStale = error instanceof RecallError && error.reason === "log_forked";
      if (!(error instanceof Fault || isStale)) throw error;
    }
  }

  // The faults end, the worker returns, and the owner retries whatever job has failed.
  let isQuiet = false;
  for (let round = 0; round < 10 && !isQuiet; round++) {
    await server.advance(45 * MINUTE_MS);
    const { jobs } = await server.root.jobs.listJobs({ state: "failed" });
    for (const { id } of jobs) await server.root.jobs.retryJob({ jobId: id });
    isQuiet = jobs.length === 0;
    for (const device of devices) {
      trace.push(`${device.name} last syncs`);
      const { sent, deleted, declined, received, removed, merging } = await sync(device);
      if ([sent, deleted, declined, received, removed, merging].flat().length > 0) isQuiet = false;
      while (worker && (leases.length > 0 || (await claim()))) await settle();
    }
  }

  const live = listFiles(db(), projectKey).filter(({ deleted }) => !deleted);
  const notes = Object.fromEntries(live.map((row) => [row.filePath, textOf(row)]));
  const apart = devices.filter((device) => JSON.stringify(device.notes()) !== JSON.stringify(notes));
  return {
    trace,
    counts: ledger.counts(),
    faults: [
      ...(isQuiet ? [] : ["the notes never stopped changing"]),
      ...apart.map(({ name }) => `${name} differs from the server`),
      ...ledger.faults(notes),
    ],
  };
}
