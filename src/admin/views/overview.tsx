import type { GetOverviewResponse_Note as Note } from "../../../gen/recall/v1/admin_service_pb.js";
import type { GetHealthResponse } from "../../../gen/recall/v1/status_service_pb.js";
import { api, SERVER_URL } from "../api.js";
import { Chart } from "../components/chart.js";
import { Badge, Card, Copyable, Facts, Page, Time } from "../components/layout.js";
import { Row } from "../components/list.js";
import { Loaded, Problem } from "../components/states.js";
import { count, writer } from "../format.js";
import { POLL_MS, useLoad } from "../load.js";
import { noteHref } from "../route.js";
import { Waiting } from "./devices.js";

/** Slower than other views, since it counts every project. */
const OVERVIEW_POLL_MS = 3 * POLL_MS;

const TROUBLE_TITLES: Record<string, string> = {
  disk: "Disk",
  backups: "Backups",
  clock: "Clock",
  queue: "Queue",
};

async function loadOverview() {
  const [overview, stats] = await Promise.all([
    api.admin.getOverview({ utcOffsetMinutes: -new Date().getTimezoneOffset() }),
    api.status.getStats({}),
  ]);
  const clashCount = stats.projects.reduce((sum, project) => sum + project.clashCount, 0);
  return { ...overview, totals: stats.totals, clashCount };
}

export function Overview() {
  const overview = useLoad(["overview"], loadOverview, { pollMs: OVERVIEW_POLL_MS });
  const health = useLoad(["health"], () => api.status.getHealth({}));
  const troubles = health.error ? [] : (health.value?.troubles ?? []);
  const verdict = health.error ? (
    <Badge tone="bad">Failing</Badge>
  ) : troubles.length > 0 ? (
    <Badge tone="warn">Needs attention</Badge>
  ) : (
    health.value && <Badge tone="good">Healthy</Badge>
  );

  return (
    <Page title="Overview">
      {health.error !== undefined && <Problem error={health.error} />}
      {troubles.map(({ kind, message }) => (
        <Problem key={message} error={`${TROUBLE_TITLES[kind] ?? kind}: ${message}.`} />
      ))}
      <Waiting />
      <Loaded load={overview}>
        {(value) => (value.latest.length === 0 ? <FirstMachine /> : <Activity {...value} />)}
      </Loaded>
      <div class="grid columns">
        {overview.value?.latest[0] && (
          <Card title="Latest changes">
            <NoteList notes={overview.value.latest} icon="note" view="history" />
          </Card>
        )}
        <Card title="Server" actions={verdict}>
          {health.value && <Health {...health.value} />}
        </Card>
      </div>
    </Page>
  );
}

function Activity({ days, clashes, clashCount, totals }: Awaited<ReturnType<typeof loadOverview>>) {
  const { edits = 0, merges = 0 } = days.at(-1) ?? {};
  return (
    <>
      <ul class="grid figures">
        <Figure label="Projects" value={totals?.projectCount} href="#/notes" />
        <Figure label="Notes" value={totals?.fileCount} href="#/notes" />
        <Figure label="Changes today" value={edits + merges} href="#/audit?show=notes" />
        <Figure label="Clashes" value={clashCount} href={clashes[0] ? noteHref(clashes[0]) : "#/notes"} />
      </ul>
      {clashes.length > 0 && (
        <Card title="Clashes to settle" actions={<Badge tone="warn">{count(clashCount, "note")}</Badge>}>
          <NoteList notes={clashes} icon="alert" />
        </Card>
      )}
      <Chart days={days} />
    </>
  );
}

function Figure({ label, value = 0, href }: { label: string; value?: number; href: string }) {
  return (
    <li>
      <a class="card" href={href}>
        {label} <strong>{value.toLocaleString("en")}</strong>
      </a>
    </li>
  );
}

function NoteList({ notes, icon, view }: { notes: Note[]; icon: "note" | "alert"; view?: string }) {
  return (
    <ul>
      {notes.map((note) => (
        <Row
          key={noteHref(note)}
          icon={icon}
          title={note.filePath}
          href={noteHref(note, { view })}
          badges={note.deleted && <Badge>Deleted</Badge>}
          details={[note.projectKey, writer(note), <Time key="at" at={note.updatedAt} />]}
        />
      ))}
    </ul>
  );
}

function Health({ startedAt, lastSyncAt, lastBackupAt, lastOffboxAt, merge }: GetHealthResponse) {
  const { queued = 0, leased = 0, failed = 0 } = merge?.queue ?? {};
  const when = (at: string | undefined, otherwise: string) => (at ? <Time at={at} /> : otherwise);
  return (
    <Facts
      facts={{
        Started: <Time at={startedAt} />,
        "Last write": when(lastSyncAt, "None yet"),
        "Last backup": lastBackupAt ? <Time at={lastBackupAt} /> : <Badge tone="warn">None yet</Badge>,
        "Off-site copy": when(lastOffboxAt, "None reported"),
        Merging: !merge?.enabled ? "Off" : merge.worker ? "Built in, with a worker for clashes" : "Built in",
        ...(merge?.worker && {
          "Worker's last claim": when(merge.worker.lastClaimAt, "None since the start"),
        }),
        Queue: (
          <a href={failed > 0 ? "#/jobs?state=failed" : "#/jobs"}>
            {queued + leased + failed === 0 ? "Empty" : `${queued + leased} open, ${failed} failed`}
          </a>
        ),
        ...(merge?.lastMergeError && { "Last merge error": merge.lastMergeError.message }),
      }}
    />
  );
}

function FirstMachine() {
  return (
    <Card title="Connect your first machine">
      <ol class="steps">
        <li>
          <p>Install the client on a machine that has Claude Code and Node.</p>
          <Copyable
            what="the install command"
            text={`curl -fsS --create-dirs -o ~/.local/bin/recall ${SERVER_URL}/recall.mjs && chmod +x ~/.local/bin/recall`}
          />
        </li>
        <li>
          <p>Connect it. It prints a code, and appears here for you to approve.</p>
          <Copyable what="the connect command" text={`recall connect ${SERVER_URL}`} />
        </li>
        <li>
          <p>Install the hooks in Claude Code, and send the notes that it already has.</p>
          <Copyable what="the init command" text="recall init && recall sync --all" />
        </li>
      </ol>
    </Card>
  );
}
