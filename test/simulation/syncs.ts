import { RecallError } from "../../src/sdk/index.js";
import { NETWORK } from "../support/device.js";
import { edit, PATHS } from "./owner.js";

/** A crash, or a message that was lost. */
class Fault extends Error {}

/**
 * Syncs a device, and tells the ledger of all that travels. Returns the report, unless the sync was cut off.
 * With `faulty` it loses and doubles messages, edits in mid-sync, and crashes.
 */
export async function sync(world, device, { faulty = false, missingNotes = "hold", sendOnly = false } = {}) {
  const { ledger, random, say } = world;
  const editedMeanwhile = new Set();
  const happens = (odds) => faulty && random.chance(odds);
  let crashed = false;
  /** Requests that went out together may outlive a sync that one of them failed. */
  let hasEnded = false;

  function maybeLose(what) {
    if (!happens(0.05)) return;
    say(`lost the ${what}`);
    throw new Fault();
  }

  async function overNetwork(step, proceed, request) {
    const isPush = step === "batchPush";
    if (isPush) ledger.sent(device, request.files);
    if (isPush && happens(0.2)) world.onTheWire.push(request);
    maybeLose(`${step} request`);
    const answer = await proceed();
    if (isPush) {
      await recordArrival(world, request);
      ledger.answered(request.files);
    }
    maybeLose(`${step} reply`);
    return answer;
  }

  function around(step, proceed, ...args) {
    // After a crash, nothing more of that sync takes effect.
    if (!crashed && happens(0.01)) {
      say(`crashed before ${step}`);
      crashed = true;
    }
    if (crashed) throw new Fault();

    if (step === "setAside") {
      ledger.settingAside(device, args[0]);
      return proceed();
    }
    // An edit between the last look at a file and its replacement is one that no program could see.
    const changesFile = step === "commit" || step === "remove";
    if (!changesFile && happens(0.015) && !hasEnded) editedMeanwhile.add(edit(world, device));
    ledger.syncing(device, missingNotes);

    if (NETWORK.includes(step)) return overNetwork(step, proceed, args[0]);
    if (!changesFile) return proceed();
    const path = args.at(-1);
    const before = device.read(path);
    proceed();
    ledger.received(device, path, before);
  }

  if (missingNotes === "delete") {
    for (const path of PATHS) if (device.read(path) === undefined) ledger.edited(device, path);
  }
  ledger.syncing(device, missingNotes);
  try {
    const report = await device.sync({ around, missingNotes, sendOnly });
    // The engine takes a crash while it reads or writes a file for trouble with that file alone.
    if (crashed) return undefined;
    const untouched = PATHS.filter((path) => !editedMeanwhile.has(path));
    ledger.synced(device, untouched, { missingNotes, sendOnly });
    for (const event of ["held", "refilled", "declined", "deleted"]) {
      if (report[event].length > 0) world.count(`notes ${event}`);
    }
    if (report.healed) world.count("restores healed");
    return report;
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
  } finally {
    hasEnded = true;
    say("disk", device.notes());
  }
}

/** Delivers a push that was held up on its way, or a second copy of one. */
export async function deliverLate(world) {
  const request = world.random.pick(world.onTheWire);
  try {
    await world.server.root.sync.batchPush(request);
  } catch (error) {
    // It names a checkpoint that a restore has undone.
    if (error instanceof RecallError && error.reason === "log_forked") return;
    throw error;
  }
  await recordArrival(world, request);
}

async function recordArrival({ ledger, say, readNotes }, { files }) {
  for (const { filePath, content = "a delete" } of files) say(`pushed ${filePath}`, content);
  ledger.arrived(files, await readNotes());
}
