// Runs the long versions of the fault tests, and the simulations' seeds.
//
//   npm run soak                        both
//   npm run soak -- faults              the fault tests alone
//   npm run soak -- simulation [SEEDS]  the simulations alone; SEEDS is FIRST-LAST
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";

/** ava keeps each test until its process ends, so the seeds go in slices. */
const SLICE = 500;

/** How many seeds each simulation plays. The first has by far the most kinds of step. */
const SEEDS = { simulation: 10_000, mishaps: 1000, sessions: 1000 };

const [part, seeds] = process.argv.slice(2);
const [first = 1, last] = (/^(\d+)-(\d+)$/.exec(seeds) ?? []).slice(1).map(Number);
if (![undefined, "faults", "simulation"].includes(part) || (seeds && !(first <= last))) {
  console.error("usage: npm run soak -- [faults | simulation [FIRST-LAST]]");
  process.exit(2);
}

async function ava(files, env, stdout) {
  const args = ["node_modules/ava/entrypoints/cli.mjs", "--timeout=30m", files];
  const child = spawn(process.execPath, args, {
    stdio: ["ignore", stdout, "inherit"],
    env: { ...process.env, ...env },
  });
  const printed = child.stdout?.toArray();
  const [status] = await once(child, "close");
  if (status !== 0) process.exitCode = 1;
  return Buffer.concat((await printed) ?? []).toString();
}

/** Takes slices from a list that it shares with the other runners, and prints all but the seeds that passed. */
async function runSlices(slices) {
  const env = {
    // No seed cuts the power, so its database loses nothing by being in memory.
    TMPDIR: existsSync("/dev/shm") ? "/dev/shm" : tmpdir(),
    NODE_OPTIONS: "--max-semi-space-size=64",
  };
  for (let slice = slices.shift(); slice; slice = slices.shift()) {
    const { name, range } = slice;
    const printed = await ava(
      `dist/test/simulation/${name}.test.js`,
      { ...env, RECALL_SEEDS: range },
      "pipe",
    );
    console.log(`${name}, seeds ${range}${printed.replace(/^ *✔.*seed \d+.*\n/gm, "")}`);
  }
}

if (part !== "simulation") await ava("dist/test/faults/*.test.js", { RECALL_SOAK: "1" }, "inherit");
if (part !== "faults") {
  const slices = [];
  for (const [name, usual] of Object.entries(SEEDS)) {
    for (let from = first, end = last ?? usual; from <= end; from += SLICE)
      slices.push({ name, range: `${from}-${Math.min(from + SLICE - 1, end)}` });
  }
  await Promise.all(Array.from({ length: availableParallelism() }, () => runSlices(slices)));
}
console.log(process.exitCode ? "The soak FAILED; look above for ✘." : "The soak passed.");
