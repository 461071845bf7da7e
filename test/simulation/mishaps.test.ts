// The ledger follows lines in notes that keep their paths. Here notes move, editors save stale texts, crashes empty
// directories and proxies refuse batches. Nobody removes a line, so at the end each must be in its note, once.
import test from "ava";
import { RecallError } from "../../src/sdk/index.js";
import { createDevice, NETWORK, syncAll } from "../support/device.js";
import { startServer } from "../support/server.js";
import { tagsIn } from "./lines.js";
import { createRandom } from "./random.js";
import { SEEDS } from "./seeds.js";

const STEPS = 50;
const NOTES = ["kiln", "glaze", "clay", "wheel"];

/** Long enough that the note still resembles itself after many edits. */
const headOf = (note) => `# ${`All about the ${note}. `.repeat(20)}\n`;
const noteIn = (text) => NOTES.find((note) => text.startsWith(headOf(note)));

class Fault extends Error {}

async function play(t, seed) {
  const [random, server] = [createRandom(seed), await startServer(t)];
  const devices = ["a", "b", "c"].map((name) => createDevice(server, { name }));
  const [homes, trace] = [new Map(), []];
  const newLines = (note, count = 1) =>
    Array.from({ length: count }, () => {
      homes.set(`t${homes.size}`, note);
      return `Remember t${homes.size - 1}\n`;
    }).join("");

  async function sync(device, options = {}) {
    let hasCrashed = false;
    async function overNetwork(proceed, { files = [] }) {
      if (files.length > 1 && files.some(({ content }) => content?.length > 2000))
        throw new RecallError("too_large", "413");
      if (random.chance(0.04)) throw new Fault();
      const answer = await proceed();
      if (random.chance(0.04)) throw new Fault();
      return answer;
    }
    function around(step, proceed, request) {
      hasCrashed ||= random.chance(0.01);
      if (hasCrashed) throw new Fault();
      return NETWORK.includes(step) ? overNetwork(proceed, request) : proceed();
    }
    await device.sync({ around, ...options }).catch((error) => {
      if (!(error instanceof Fault)) throw error;
      trace.push("  cut off");
    });
  }

  const acts = {
    appends: (device, path, note) => device.append(path, newLines(note)),
    renames(device, path, note) {
      const to = `${random.pick(["", "old/"])}${note}-${random.below(3)}.md`;
      // A sync that was cut off in the middle of a rename leaves both names, and whoever renames one then makes a copy.
      const names = [...device.disk.files.values()].filter((text) => noteIn(text) === note);
      if (device.read(to) === undefined && names.length === 1) device.rename(path, to);
    },
    syncs: (device) => sync(device),
    sends: (device) => sync(device, { sendOnly: true }),
    async "saves from an editor that missed a change"(device, _path, note) {
      const other = devices.find((each) => each !== device);
      await syncAll(device, other, device);
      const [path, open] = [...device.disk.files].find(([, text]) => noteIn(text) === note);
      other.append(path, newLines(note, 3));
      await syncAll(other, device);
      device.write(path, open + newLines(note));
    },
    async "crashes, and has its notes emptied"(device) {
      await device.sync();
      for (const path of device.disk.files.keys()) device.write(path, "");
      await sync(device);
      await device.sync({ missingNotes: "restore" });
    },
  };
  const odds = [5, 3, 5, 2, 0.4, 0.3].map((weight, at) => [weight, Object.keys(acts)[at]]);

  for (const note of NOTES) devices[0].write(`${note}-0.md`, headOf(note));
  await syncAll(...devices);
  for (let step = 0; step < STEPS; step++) {
    const [device, act] = [random.pick(devices), random.weighted(odds)];
    const [path, text = ""] = random.pick([...device.disk.files]) ?? [];
    if (!path) continue;
    trace.push(`${device.name} ${act} (${path})`);
    await acts[act](device, path, noteIn(text));
    trace.push(`  ${[...device.disk.files].map(([path, text]) => `${path}: ${tagsIn(text)}`).join("; ")}`);
  }
  await syncAll(...devices, ...devices, ...devices);
  return { devices, homes, trace };
}

for (const seed of SEEDS) {
  test.serial(`through renames and mishaps each note stays one, with every line, seed ${seed}`, async (t) => {
    const { devices, homes, trace } = await play(t, seed);
    const found = Object.values(devices[0].notes()).map((text) => [noteIn(text), tagsIn(text).sort()]);
    const written = NOTES.map((note) => [
      note,
      [...homes.keys()].filter((tag) => homes.get(tag) === note).sort(),
    ]);
    t.deepEqual(found.sort(), written.sort(), trace.join("\n"));
    for (const device of devices) t.deepEqual(device.notes(), devices[0].notes());
  });
}
