// A merge worker of one's own. It needs a token with the worker scope, and runs until it is stopped.
import { createRecallClient, RecallError } from "recall-sync";
import { merge, resolveClashes } from "recall-sync/merge";

const recall = createRecallClient({
  url: process.env.RECALL_URL,
  credential: { token: process.env.RECALL_TOKEN },
});

/**
 * A real worker would ask a model here. The server takes only a text that has the words of both versions.
 * @param {import("recall-sync/merge").Clash} clash
 */
const settle = ({ stored, incoming }) =>
  `Two machines disagree. One says:\n${stored}The other says:\n${incoming}`;

for await (const { job } of recall.jobs.claimJobs({})) {
  // A message without a job is a heartbeat. The first comes at once.
  if (!job?.merge) {
    console.log("waiting for jobs");
    continue;
  }
  const { filePath, base, stored, incoming } = job.merge;
  const { content: flagged } = merge({
    base,
    stored: stored?.content ?? "",
    incoming: incoming?.content ?? "",
  });
  // Prose would break frontmatter, so a clash there, which has no marker line, stays flagged.
  const content = resolveClashes(flagged, (clash) =>
    flagged.startsWith("[recall-clash", clash.start) ? settle(clash) : undefined,
  );

  try {
    const { applied } = await recall.jobs.settleJob({
      jobId: job.id,
      leaseId: job.leaseId,
      merge: { content },
    });
    console.log(`${filePath}: ${applied ? "settled" : "left as it is"}`);
  } catch (error) {
    // The lease ran out, and the job will be offered again.
    if (!(error instanceof RecallError && error.reason === "lease_lost")) throw error;
  }
}
