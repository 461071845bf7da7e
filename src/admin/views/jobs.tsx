import { api } from "../api.js";
import { Form } from "../components/form.js";
import { Badge, Page, Tabs, Time, type Tone } from "../components/layout.js";
import { ListCard, Row } from "../components/list.js";
import { count } from "../format.js";
import { useLoad } from "../load.js";
import { usePagesOf } from "../pages.js";
import { href, noteHref } from "../route.js";

const STATES: Record<string, [label: string, tone: Tone]> = {
  queued: ["Queued", "warn"],
  leased: ["Leased", "info"],
  failed: ["Failed", "bad"],
  done: ["Done", "good"],
};

export function Jobs({ state }: { state?: string }) {
  const link = (state?: string) => href(["jobs"], { state });
  const links = Object.entries(STATES).map(([state, [label]]): [string, string] => [label, link(state)]);
  return (
    <Page title="Jobs" about="Clashes that were offered to a worker.">
      <Tabs label="State" links={[["All", link()], ...links]} current={link(state)} />
      <JobList key={state} state={state} />
    </Page>
  );
}

function JobList({ state }: { state?: string }) {
  const pages = usePagesOf(useLoad(["jobs", state], async () => (await api.jobs.listJobs({ state })).jobs));
  return (
    <ListCard
      title="Newest first"
      pages={pages}
      empty={[
        "merge",
        state ? `No ${state} jobs` : "No jobs",
        "The server merges every edit at once. A clash becomes a job only while a worker is enrolled.",
      ]}
    >
      {(job) => (
        <Row
          key={job.id}
          icon="merge"
          title={job.filePath}
          href={noteHref(job, { view: "history" })}
          badges={<Badge tone={STATES[job.state]?.[1]}>{STATES[job.state]?.[0]}</Badge>}
          details={[
            job.projectKey,
            job.attempt > 0 && count(job.attempt, "attempt"),
            <Time key="at" at={job.updatedAt} />,
          ]}
          actions={job.state === "failed" && <Retry jobId={job.id} />}
        >
          {job.error && <p class="failure">{job.error}</p>}
        </Row>
      )}
    </ListCard>
  );
}

function Retry({ jobId }: { jobId: string }) {
  return <Form submit="Retry" tone="plain" done="Job retried" run={() => api.jobs.retryJob({ jobId })} />;
}
