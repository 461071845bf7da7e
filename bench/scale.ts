import { amount, medians, type Row, ratio, timed } from "./figures.js";
import { manyNotes } from "./notes.js";
import { newDir, startRecall } from "./rig.js";

const projectKey = "bench/scale";
const BATCH = 1000;

/** A server that has just started on a database with that many versions, each with its leaf. */
async function grownTo(versions: number, noteCount: number) {
  const [dir, notes] = [newDir(), manyNotes(noteCount)];
  const filling = await startRecall(dir);
  for (let done = 0; done < versions; done += BATCH) {
    if (done % 100_000 === 0)
      console.error(`  ${done.toLocaleString("en")} of ${versions.toLocaleString("en")} versions`);
    const files = notes.slice(done % noteCount, (done % noteCount) + BATCH).map((edit) => edit());
    await filling.client.sync.batchPush({ projectKey, files });
  }
  // This catches the search index up, which would otherwise happen in the middle of a measure.
  await filling.client.sync.search({ text: "build" });
  await filling.stop();

  const server = await startRecall(dir);
  const { sync, audit } = server.client;
  let [turn, cursor] = [0, 0n];
  const scattered = (limit: number) => (++turn * 7919) % limit;
  return {
    ...server,
    async push() {
      const edit = notes[scattered(noteCount)]?.();
      const started = performance.now();
      const { checkpoint } = await sync.push({ projectKey, ...edit });
      cursor = (checkpoint?.treeSize ?? 1n) - 1n;
      return performance.now() - started;
    },
    pull: () =>
      timed(async () => {
        if ((await sync.pull({ projectKey, cursor })).files.length !== 1)
          throw new Error("the pull missed its change");
      }),
    prove: () =>
      timed(async () => {
        const [seq, size] = [BigInt(1 + scattered(versions - 1)), BigInt(versions)];
        await audit.getInclusionProof({ seq, treeSize: size });
        await audit.getConsistencyProof({ first: seq, second: size });
      }),
  };
}

export async function scale(): Promise<Row[]> {
  const [small, large] = [await grownTo(100_000, 1000), await grownTo(1_000_000, 10_000)];
  const got = await medians(1000, {
    ...{ smallPush: small.push, smallPull: small.pull, smallProve: small.prove },
    ...{ push: large.push, pull: large.pull, prove: large.prove },
  });
  const megabytes = await large.megabytes();
  for (const server of [small, large]) await server.stop();

  const row = (work: string, ours: number, smaller: number) =>
    ratio(`${work}, at a million versions`, " ms", ours, ["at 100,000", smaller], { atMost: 1.3 });
  return [
    row("Push", got.push, got.smallPush),
    row("Pull of one change", got.pull, got.smallPull),
    row("Two proofs", got.prove, got.smallProve),
    amount("Start to listening, at a million", " ms", large.startMs, { atMost: 2000 }),
    amount("Memory, at a million", " MB", megabytes, { atMost: 250 }),
  ];
}
