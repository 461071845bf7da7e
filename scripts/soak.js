// Runs the long versions of the fault tests. The simulation goes in slices, since ava keeps each test until it ends.
import { spawnSync } from "node:child_process";

const SEEDS = 10_000;
const SLICE = 500;

function ava(files, env) {
  const args = ["node_modules/ava/entrypoints/cli.mjs", "--timeout=30m", files];
  const { status } = spawnSync(process.execPath, args, { stdio: "inherit", env: { ...process.env, ...env } });
  if (status !== 0) process.exitCode = 1;
}

ava("dist/test/faults/*.test.js", { RECALL_SOAK: "1" });
for (let first = 1; first <= SEEDS; first += SLICE)
  ava("dist/test/simulation/*.test.js", { RECALL_SEEDS: `${first}-${first + SLICE - 1}` });
console.log(process.exitCode ? "The soak FAILED; look above for ✘." : "The soak passed.");
