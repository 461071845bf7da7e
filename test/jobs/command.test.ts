import test from "ava";
import { createMachine } from "../support/cli.js";
import { failForGood, queueJob, startQueue } from "./queue.js";

test("recall jobs lists a failed job as plain text, and retries it once", async (t) => {
  const { server, worker } = await startQueue(t);
  const { recall, run } = createMachine(t, { RECALL_URL: server.url, RECALL_TOKEN: server.token });
  t.regex(await recall("jobs"), /no jobs/);
  const { id } = await queueJob(server);
  await failForGood(server, worker, "it \u001b[2Jbroke");

  const { stdout, stderr } = await run(["jobs", "list", "--state", "failed"]);
  t.regex(stdout, new RegExp(`${id} +failed +4 .* acme/app +note.md +it \\\\u001b\\[2Jbroke`));
  t.regex(stderr, /recall jobs retry/);

  t.regex(await recall("jobs", "retry", id), /note\.md of acme\/app/);
  t.like(JSON.parse(await recall("jobs", "list", "--json")).jobs[0], {
    id,
    state: "queued",
    file_path: "note.md",
  });
  const again = await run(["jobs", "retry", id]);
  t.is(again.code, 1);
  t.regex(again.stderr, /only a failed job/);
  t.like(await run(["jobs", "list", "--state", "odd"]), { code: 2 });
});
