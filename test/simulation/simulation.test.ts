import test from "ava";
import { DEFAULT_SEEDS, SEEDS } from "./seeds.js";
import { simulate } from "./simulate.js";

/** Past this share of removed lines with an excuse, the simulation would say little about removals. */
const MAX_EXCUSED_SHARE = 0.2;

/** A simulation in which one of these no longer happens would pass without testing it. */
const EVENTS = [
  "bad worker results",
  "clashes in a body",
  "clashes in frontmatter",
  "clashes settled by the worker",
  "follow-up jobs",
  "notes declined",
  "notes deleted",
  "notes held",
  "notes refilled",
  "restores healed",
  "sessions undone",
  "states lost",
];

const totals = {};

for (const seed of SEEDS) {
  test.serial(`every line is accounted for after every step, seed ${seed}`, async (t) => {
    const { fault, trace, counts } = await simulate(t, seed);
    for (const [name, count] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + count;
    if (fault) t.fail([fault, "", ...trace].join("\n"));
    else t.pass();
  });
}

if (SEEDS.length >= DEFAULT_SEEDS) {
  test.serial("the seeds met every kind of trouble, and excused few removals", (t) => {
    t.log(JSON.stringify(totals));
    t.deepEqual(
      EVENTS.filter((event) => !totals[event]),
      [],
    );
    t.true(totals.excused / totals.removed <= MAX_EXCUSED_SHARE);
  });
}

test.serial(
  "a restore can take a device's base back to a clash, which two devices then dispute",
  async (t) => {
    t.is((await simulate(t, 9487)).fault, undefined);
  },
);

test.serial("the same seed gives the same trace", async (t) => {
  const [first, second, other] = [await simulate(t, 17), await simulate(t, 17), await simulate(t, 18)];
  t.deepEqual(first.trace, second.trace);
  t.notDeepEqual(first.trace, other.trace);
});
