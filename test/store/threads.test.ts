import test from "ava";
import { createLane } from "../../src/store/threads.js";

test("a lane runs only so many at once, in order, and refuses past its bound", async (t) => {
  const lane = createLane(2);
  const [started, ends] = [[], []];
  const work = (name) => () => new Promise((end, fail) => started.push(name) && ends.push({ end, fail }));
  const runs = Array.from({ length: 256 }, (_, at) => lane(work(at)));
  t.deepEqual(started, [0, 1]);
  t.is((await t.throwsAsync(lane(work("refused")))).reason, "overloaded");

  ends[0].fail(new Error("failed"));
  await t.throwsAsync(runs[0], { message: "failed" });
  ends[1].end("done");
  t.is(await runs[1], "done");
  t.deepEqual(started, [0, 1, 2, 3]);
});
