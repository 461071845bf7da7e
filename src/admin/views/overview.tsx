import type { GetOverviewResponse_Note as Note } from "../../../gen/recall/v1/admin_service_pb.js";
import { api, SERVER_URL } from "../api.js";
import { Chart } from "../components/chart.js";
import { Badge, Card, Copyable, Page, Time } from "../components/layout.js";
import { Row } from "../components/list.js";
import { Loaded } from "../components/states.js";
import { count, writer } from "../format.js";
import { POLL_MS, useLoad } from "../load.js";
import { noteHref } from "../route.js";
import { Waiting } from "./devices.js";
import { Health, Troubles, useHealth } from "./health.js";

/** Slower than other views, since it counts every project. */
const OVERVIEW_POLL_MS = 3 * POLL_MS;

const CLASHES_SHOWN = 5;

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
  const health = useHealth();

  return (
    <Page title="Overview">
      <Troubles health={health} />
      <Waiting />
      <Loaded load={overview}>
        {(value) => (value.latest.length === 0 ? <FirstMachine /> : <Activity {...value} />)}
      </Loaded>
      <div class="grid columns">
        {overview.value?.latest[0] && (
          <Card title="Latest changes">
            <ul>
              {overview.value.latest.map((note) => (
                <NoteRow key={noteHref(note)} note={note} icon="note" view="history" />
              ))}
            </ul>
          </Card>
        )}
        <Health health={health} />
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
        <Figure label="Clashes" value={clashCount} href="#/clashes" />
      </ul>
      {clashes.length > 0 && (
        <Card title="Clashes to settle" actions={<Badge tone="warn">{count(clashCount, "note")}</Badge>}>
          <ul>
            {clashes.slice(0, CLASHES_SHOWN).map((note) => (
              <NoteRow key={noteHref(note)} note={note} icon="alert" />
            ))}
          </ul>
          {clashCount > CLASHES_SHOWN && (
            <footer>
              <a href="#/clashes">See all {clashCount.toLocaleString("en")}</a>
            </footer>
          )}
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

export function NoteRow({ note, icon, view }: { note: Note; icon: "note" | "alert"; view?: string }) {
  return (
    <Row
      icon={icon}
      title={note.filePath}
      href={noteHref(note, { view })}
      badges={note.deleted && <Badge>Deleted</Badge>}
      details={[note.projectKey, writer(note), <Time key="at" at={note.updatedAt} />]}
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
