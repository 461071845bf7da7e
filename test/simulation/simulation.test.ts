import test from "ava";
import { simulate } from "./simulate.js";

/** `RECALL_SEEDS=FIRST-LAST` runs just those. */
const [FIRST, LAST] = (process.env.RECALL_SEEDS ?? "1-25").split("-").map(Number);

for (let seed = FIRST; seed <= (LAST ?? FIRST); seed++) {
  test.serial(`devices converge with every line accounted for, seed ${seed}`, async (t) => {
    const { faults, trace } = await simulate(t, seed);
    t.deepEqual(faults, [], trace.join("\n"));
  });
}

test.serial("the same seed gives the same trace", async (t) => {
  const [first, second, other] = [await simulate(t, 17), await simulate(t, 17), await simulate(t, 18)];
  t.deepEqual(first.trace, second.trace);
  t.notDeepEqual(first.trace, other.trace);
});
