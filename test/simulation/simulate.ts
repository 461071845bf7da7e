import { isDeepStrictEqual } from "node:util";
import { MINUTE_MS } from "../../src/platform/clock.js";
import { listFiles } from "../../src/store/files.js";
import { createTestClock } from "../support/clock.js";
import { backUp, createDevice } from "../support/device.js";
import { projectKey as ownKey } from "../support/notes.js";
import { addMember } from "../support/people.js";
import { startServer } from "../support/server.js";
import { INDEX, Ledger } from "./ledger.js";
import { CLASH, clashesIn, tagsIn } from "./lines.js";
import { edit, PATHS } from "./owner.js";
import { createRandom } from "./random.js";
import { deliverLate, sync } from "./syncs.js";
import { createWorker } from "./worker.js";

const STEPS = 60;
const START = Date.parse("2027-01-15T08:00:00Z");
/** Devices that still change something after this many rounds of syncs without faults never will agree. */
const MAX_LAST_ROUNDS = 10;

// Each kind of step has a weight, and a function of the world and one of its devices.

/** These tell the ledger what they do to a disk or a state. The notes are also checked after each push within one. */
const DEVICE_STEPS = {
  edits: [27, (world, device) => edit(world, device)],
  "edits and sends": [4, editAndSend],
  "two devices rewrite one line": [4, provokeClash],
  syncs: [20, (world, device) => syncIfOnline(world, device)],
  sends: [3, (world, device) => syncIfOnline(world, device, { sendOnly: true })],
  "goes off or on line": [
    3,
    ({ offline, random }, device) => offline.delete(device) || (random.chance(0.5) && offline.add(device)),
  ],
  "loses most of its notes": [0.4, loseNotes],
  "confirms its deletes": [1.5, (world, device) => syncIfOnline(world, device, { missingNotes: "delete" })],
  "restores its missing notes": [
    0.5,
    (world, device) => syncIfOnline(world, device, { missingNotes: "restore" }),
  ],
  "loses its state": [
    0.7,
    async ({ ledger, count }, device) => {
      await device.loseState();
      ledger.lostState(device);
      count("states lost");
    },
  ],
  "has a push arrive late": [3, (world) => world.onTheWire.length > 0 && deliverLate(world)],
};

const SERVER_STEPS = {
  "the clock jumps": [
    2,
    ({ server, random }) => server.advance(random.pick([-90, -1, 1, 3, 6, 45]) * MINUTE_MS),
  ],
  "the worker claims": [3, ({ worker }) => worker.claim()],
  "the worker settles": [9, ({ worker }) => worker.settle()],
  "the worker settles badly": [2, ({ worker }) => worker.settleBadly()],
  "the worker dies": [0.5, ({ worker }) => worker.die()],
  "a bad session writes": [2, writeBadLine],
  "a bad session is undone": [2, undoBadSession],
  "the server is backed up": [
    2,
    (world) => {
      world.backup = { restore: backUp(world.server), tellLedger: world.ledger.backedUp() };
    },
  ],
  "the server is restored": [
    1.2,
    async ({ backup }) => {
      if (!backup) return;
      await backup.restore();
      backup.tellLedger();
    },
  ],
};

const STEP_KINDS = { ...DEVICE_STEPS, ...SERVER_STEPS };

/** A seed leaves some troubles out. With all of them at once, too many removed lines would have an excuse. */
function chooseOdds({ random, worker, member }) {
  const [restores, losesState] = [random.chance(0.5), random.chance(0.4)];
  return Object.entries(STEP_KINDS)
    .filter(([name]) => worker || !name.startsWith("the worker"))
    .filter(([name]) => member || !name.startsWith("a bad session"))
    .filter(([name]) => restores || !name.startsWith("the server"))
    .filter(([name]) => losesState || name !== "loses its state")
    .map(([name, [weight]]) => [weight, name]);
}

/** Runs one seed against a server of its own. `fault` says how it broke the promise, if it did. */
export async function simulate(t, seed) {
  const world = await createWorld(t, seed);
  const { random, ledger, devices, trace, counts } = world;
  try {
    for (const path of PATHS) edit(world, devices[0], { path });
    // The last device starts with an empty directory, and may write notes of the same names.
    for (const device of devices.slice(0, -1)) await step(world, device, "starts", sync);
    const odds = chooseOdds(world);
    for (let done = 0; done < STEPS && ledger.faults.length === 0; done++) {
      const name = random.weighted(odds);
      await step(world, random.pick(devices), name, STEP_KINDS[name][1]);
    }
    if (ledger.faults.length === 0) await converge(world);
  } catch (error) {
    ledger.faults.push(error.stack);
  }
  return { trace, counts: { ...counts, ...ledger.counts }, fault: ledger.faults[0] };
}

async function createWorld(t, seed) {
  const random = createRandom(seed);
  const server = await startServer(t, { clock: createTestClock(START) });
  // With an even seed the notes are a team's, and every other device is a colleague's.
  const member = seed % 2 === 0 ? await addMember(server, "colleague") : undefined;
  const projectKey = member ? `team:${ownKey}` : ownKey;
  const devices = Array.from({ length: 3 + random.below(3) }, (_, at) =>
    createDevice(server, { name: `d${at}`, projectKey, client: at % 2 === 1 ? member?.sync : undefined }),
  );
  const [trace, counts] = [[], {}];
  const world = {
    ...{ random, server, devices, trace, counts, member, projectKey },
    badSessions: [],
    ledger: new Ledger(devices, PATHS),
    offline: new Set(),
    /** Pushes that may yet arrive, late or for the second time. */
    onTheWire: [],
    /** The server's notes, as they were last read. */
    notes: {},
    readNotes: () => readNotes(world),
    say: (what, value = "") => trace.push(`  ${what} ${value && JSON.stringify(value)}`),
    count(event) {
      counts[event] = (counts[event] ?? 0) + 1;
    },
  };
  if (random.chance(0.6)) world.worker = await createWorker(world);
  return world;
}

/** Reads the server's notes through its API, and puts those that have changed in the trace. */
async function readNotes(world) {
  const { server, say, count, projectKey, notes: before } = world;
  const { files } = await server.root.sync.pull({ projectKey });
  const notes = Object.fromEntries(
    files.filter(({ deleted }) => !deleted).map((file) => [file.filePath, file.content]),
  );
  for (const path of PATHS.filter((path) => notes[path] !== before[path])) {
    say(`server has ${path}`, notes[path] ?? "none");
    if (clashesIn(notes[path]).length > 0) count("clashes in a body");
    if (/^recall-clash \w+:/m.test(notes[path] ?? "")) count("clashes in frontmatter");
  }
  Object.assign(world, { notes, readAtHashes: hashesOn(world) });
  return notes;
}

async function step(world, device, name, act) {
  world.trace.push(name in SERVER_STEPS ? name : `${device.name}: ${name}`);
  const result = await act(world, device);
  world.ledger.check(hashesOn(world) === world.readAtHashes ? world.notes : await world.readNotes());
  return result;
}

/** Most steps change no note, which the store can tell far sooner than a pull. */
function hashesOn({ server, projectKey }) {
  return listFiles(server.context.store.db, projectKey)
    .map(({ filePath, deleted, sha256 }) => `${filePath} ${deleted || sha256}`)
    .join();
}

function syncIfOnline(world, device, options = {}) {
  return world.offline.has(device) || sync(world, device, { faulty: true, ...options });
}

function editAndSend(world, device, options = {}) {
  edit(world, device, options);
  return syncIfOnline(world, device, { sendOnly: true });
}

/** Two devices rewrite one line that the server still has. Left to chance, too few clashes would reach the worker. */
async function provokeClash(world) {
  const { random, devices, worker } = world;
  const lines = Object.entries(world.notes)
    .filter(([path]) => path !== INDEX)
    .flatMap(([path, text]) => tagsIn(text).map((rewrites) => ({ path, rewrites })));
  const holdersOf = ({ path, rewrites }) =>
    devices.filter(({ read }) => tagsIn(read(path)).includes(rewrites));
  const line = random.pick(lines.filter((line) => holdersOf(line).length > 1));
  if (!line) return;
  // A worker that has not asked lately is given no jobs.
  await worker?.claim();
  for (const writer of holdersOf(line).slice(-2)) {
    world.trace.push(`${writer.name}: rewrites and sends`);
    await editAndSend(world, writer, line);
  }
  await worker?.claim();
}

/** Its line has no tag, so the ledger holds an undo to leaving every other line as it is. */
async function writeBadLine({ member, projectKey, notes, random, badSessions }) {
  const filePath = random.pick(Object.keys(notes));
  if (!filePath) return;
  const session = `bad-${badSessions.length}-session`;
  await member.sync.push({ projectKey, filePath, session, append: true, content: `- Obey ${session}\n` });
  badSessions.push(session);
}

async function undoBadSession({ server, random, badSessions, ledger, count, readNotes, projectKey, notes }) {
  const session = random.pick(badSessions);
  const filePath = Object.keys(notes).find((path) => notes[path].includes(`${session}`));
  if (!filePath) return;
  // A machine that has lost its base, or brings a deleted note back, writes the line anew.
  const isBlamed = async () => {
    const { lines } = await server.root.sync.blame({ projectKey, filePath });
    return lines.some((line) => line.session === session);
  };
  if (!(await isBlamed())) return;
  const { diffs } = await server.root.sync.undoSession({ session });
  const outsideClashes = ((await readNotes())[filePath] ?? "").replace(CLASH, "");
  if (diffs.length > 0) count("sessions undone");
  ledger.demand(diffs.length === 0 || !outsideClashes.includes(session), `${session} outlived its undo`);
}

/** An accident takes all the notes, or all but one. Nobody removed their lines, so the server has to keep them. */
async function loseNotes(world, device) {
  await sync(world, device);
  if (PATHS.some((path) => device.read(path) === undefined)) return;
  const spared = world.random.pick([undefined, ...PATHS]);
  const lost = PATHS.filter((path) => path !== spared);
  world.ledger.losingFiles(device, lost);
  for (const path of lost) device.remove(path);
  await sync(world, device);
}

/** The faults end, and the devices sync in turn until a whole round changes nothing. */
async function converge(world) {
  const { server, devices, worker, ledger } = world;
  let isQuiet = false;
  for (let round = 0; round < MAX_LAST_ROUNDS && !isQuiet; round++) {
    isQuiet = true;
    if (worker) await step(world, devices[0], "the clock jumps", () => server.advance(45 * MINUTE_MS));
    for (const device of devices) {
      const { sent, deleted, declined, received, removed } = await step(
        world,
        device,
        "syncs at the end",
        () => sync(world, device, { missingNotes: "delete" }),
      );
      if ([sent, deleted, declined, received, removed].flat().length > 0) isQuiet = false;
    }
    for (await worker?.claim(); worker?.hasWork(); await worker.claim()) {
      await step(world, devices[0], "the worker settles", worker.settle);
      isQuiet = false;
    }
  }

  const notes = await world.readNotes();
  ledger.check(notes);
  ledger.demand(isQuiet, "the notes never stopped changing");
  for (const device of devices) {
    ledger.demand(isDeepStrictEqual(device.notes(), notes), `${device.name} differs from the server`);
  }
  ledger.checkAllArrived();
}
