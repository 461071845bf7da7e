import type { Job } from "../../../gen/recall/v1/job_service_pb.js";
import { api } from "../api.js";
import { Form } from "../components/form.js";
import { Badge, type Links, Page, Tabs, Time, type Tone } from "../components/layout.js";
import { ListCard, Row } from "../components/list.js";
import { notify, toast } from "../components/notices.js";
import { count } from "../format.js";
import { usePages } from "../pages.js";
import { href, noteHref, useParam } from "../route.js";

const STATES: Record<string, [label: string, tone: Tone]> = {
  queued: ["Queued", "warn"],
  leased: ["Leased", "info"],
  failed: ["Failed", "bad"],
  done: ["Done", "good"],
};

export function Jobs() {
  const state = useParam("state") || undefined;
  const link = (state?: string) => href(["jobs"], { state });
  const links: Links = Object.entries(STATES).map(([state, [label]]) => [label, link(state)]);
  return (
    <Page title="Jobs" about="Clashes that were offered to a worker.">
      <Tabs label="State" links={[["All", link()], ...links]} current={link(state)} />
      <JobList key={state} state={state} />
    </Page>
  );
}

function JobList({ state }: { state?: string }) {
  const pages = usePages(["jobs", state], "jobs", (page) => api.jobs.listJobs({ state, ...page }));
  const { total = 0 } = pages.answer ?? {};
  const kind = state ? `${state} job` : "job";
  return (
    <ListCard
      title="Newest first"
      pages={pages}
      actions={total > 0 && <span class="quiet">{count(total, kind)}</span>}
      empty={[
        "merge",
        `No ${kind}s`,
        "The server merges every edit at once. A clash becomes a job only while a worker is enrolled.",
      ]}
    >
      {(job) => (
        <Row
          key={job.id}
          icon="merge"
          title={job.filePath}
          href={noteHref(job, { view: "history" })}
          badges={<State {...job} />}
          details={[
            job.projectKey,
            job.attempt > 0 ? count(job.attempt, "attempt") : job.state === "done" && "No worker took it",
            <Time key="at" at={job.updatedAt} />,
          ]}
          actions={job.state === "failed" && <Retry {...job} />}
        >
          {job.error && <p class="failure">{job.error}</p>}
        </Row>
      )}
    </ListCard>
  );
}

/** The server also calls a job done that it has ended itself. */
function State({ state, attempt, error }: Job) {
  if (state === "done" && (error || attempt === 0)) return <Badge>Ended</Badge>;
  return <Badge tone={STATES[state]?.[1]}>{STATES[state]?.[0]}</Badge>;
}

function Retry({ id, filePath }: Job) {
  async function run() {
    const { job } = await api.jobs.retryJob({ jobId: id });
    if (job?.error) notify(`The job for ${filePath} was retried, but ${job.error}.`);
    else toast(job?.state === "done" ? "Job retried, and done" : "Job retried");
  }
  return <Form submit="Retry" about={`Retry ${filePath}`} tone="plain" run={run} />;
}
