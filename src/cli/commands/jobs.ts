import { type Command, Option } from "commander";
import { withServer } from "../../client/server.js";
import { count } from "../../platform/text.js";
import { allItems } from "../../sdk/pages.js";
import { type CommonOptions, examples } from "../options.js";
import { note, printJson, printTable, say, shortTime } from "../terminal.js";

type Options = CommonOptions & { state?: string };

export function define(command: Command): void {
  examples(command, "recall jobs list --state failed").description(
    "Shows and repairs the queue of clashes that wait for a worker. It needs the root token or the admin scope.",
  );
  examples(command.command("list", { isDefault: true }), "recall jobs list --state failed")
    .description("Lists the newest 200 jobs, or with --state every job in that state.")
    .addOption(
      new Option("--state <state>", "only jobs in this state").choices([
        "queued",
        "leased",
        "done",
        "failed",
      ]),
    )
    .option("--json", "print JSON")
    .action(list);
  examples(command.command("retry"), "recall jobs retry job_4kq7vzm2xw3hc5ta")
    .description("Queues a failed job again, for a worker to settle its clash.")
    .argument("<job>", "the job's id")
    .option("--json", "print JSON")
    .action(retry);
}

async function list({ state, json }: Options): Promise<void> {
  const { jobs, total } = await withServer(process.env, async ({ client }) => {
    const read = (pageToken = "") => client.jobs.listJobs({ state, pageToken });
    return state ? { jobs: await allItems("jobs", read), total: 0 } : read();
  });
  if (total > jobs.length)
    note(`These are the newest ${jobs.length} of ${total} jobs; --state lists every job in one state.`);
  if (json) return printJson({ jobs });
  printTable(
    ["JOB", "STATE", "ATTEMPTS", "UPDATED", "PROJECT", "FILE", "ERROR"],
    jobs.map((job) => [
      ...[job.id, job.state, `${job.attempt}`, shortTime(job.updatedAt)],
      ...[job.projectKey, job.filePath, job.error ?? ""],
    ]),
    state ? `No job is ${state}.` : "There are no jobs. Clashes are queued only while a worker is enrolled.",
  );
  const failed = jobs.filter((job) => job.state === "failed").length;
  if (failed > 0)
    note(`${count(failed, "job")} failed, and no line was lost; 'recall jobs retry JOB' tries again.`);
}

async function retry(jobId: string, { json }: Options): Promise<void> {
  const { job } = await withServer(process.env, ({ client }) => client.jobs.retryJob({ jobId }));
  if (json) return printJson({ job });
  const where = `${job?.filePath} of ${job?.projectKey}`;
  say(
    job?.state === "done"
      ? `The clash in ${where} is gone, so the job is done.`
      : `Queued the clash in ${where} again.`,
  );
}
