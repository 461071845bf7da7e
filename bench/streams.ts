import { createRecallClient, sha256 } from "../src/sdk/index.js";
import { amount, medians, type Row, timed } from "./figures.js";
import { editsOf, newText } from "./notes.js";
import { type Recall, startRecall, TOKEN } from "./rig.js";

const STREAMS = 1000;
const projectKey = "bench/streams";

/** Resolves once the stream is open, with a function that waits for the next message that `counts`. */
async function open<Message>(stream: AsyncIterable<Message>, counts: (message: Message) => unknown) {
  const messages = stream[Symbol.asyncIterator]();
  await messages.next();
  return async (): Promise<Message> => {
    for (;;) {
      const { value, done } = await messages.next();
      if (done) throw new Error("a stream ended");
      if (counts(value)) return value;
    }
  };
}

/** A commit cannot be seen from outside, so these count from the start of the push: an upper bound. */
async function latency(server: Recall): Promise<Row[]> {
  const { sync } = server.client;
  const worker = createRecallClient({ url: server.url, credential: await server.enroll("worker") });
  const [plain, watched] = [editsOf("plain.md"), editsOf("watched.md")];
  const nextChange = await open(sync.watch({ projectKey }), ({ files }) => files.length);
  const nextJob = await open(worker.jobs.claimJobs({ maxLeases: 1 }), ({ job }) => job);
  const queued = { projectKey: "bench/jobs", filePath: "a.md" };
  const body = newText();

  const got = await medians(500, {
    push: () => timed(() => sync.push({ projectKey: "bench/unwatched", ...plain() })),
    async watch() {
      const [ms] = await Promise.all([timed(nextChange), sync.push({ projectKey, ...watched() })]);
      return ms;
    },
    async claim() {
      // Only a clash makes a job: two edits of the same line, from the same base.
      const text = (value: string) => `The tests run on ${value}.\n${body}`;
      const base = text("nothing");
      const edit = (value: string) => ({ ...queued, content: text(value), baseSha256: sha256(base) });
      // This also closes the job of the round before.
      await sync.push({ ...queued, deleted: true });
      await sync.push({ ...queued, content: base });
      await sync.push(edit("Linux"));
      const [clashing, claimed] = [edit("macOS"), nextJob()];
      const [ms] = await Promise.all([timed(() => claimed), sync.push(clashing)]);
      return ms;
    },
  });
  worker.close();
  const row = (work: string, ms: number) =>
    amount(work, " ms", ms, { atMost: 5 }, `${(ms / got.push).toFixed(1)} round trips`);
  return [
    row("Start of a push to its `Watch` event, median", got.watch),
    row("Start of a push that clashes to a worker's claim, median", got.claim),
  ];
}

async function crowd(server: Recall): Promise<Row[]> {
  const client = createRecallClient({ url: server.url, credential: { token: TOKEN } });
  const nexts: (() => Promise<unknown>)[] = [];
  for (let at = 0; at < STREAMS; at++)
    nexts.push(await open(client.sync.watch({ projectKey }), ({ files }) => files.length));
  const edit = editsOf("a.md");
  const got = await medians(10, {
    told: () =>
      timed(() =>
        Promise.all([...nexts.map((next) => next()), server.client.sync.push({ projectKey, ...edit() })]),
      ),
  });
  const megabytes = await server.megabytes();
  client.close();
  return [
    amount(
      "1,000 open `Watch` streams",
      " MB",
      megabytes,
      { atMost: 300 },
      `all told in ${Math.round(got.told)} ms`,
    ),
  ];
}

export async function streams(): Promise<Row[]> {
  const rows = [];
  for (const measure of [latency, crowd]) {
    const server = await startRecall();
    rows.push(...(await measure(server)));
    await server.stop();
  }
  return rows;
}
