import type { AgentSession } from "../../../gen/recall/v1/session_pb.js";
import { api } from "../api.js";
import { Badge, Card, Facts, Page, Time } from "../components/layout.js";
import { ListCard, Row } from "../components/list.js";
import { LineCounts, NoteDiffs } from "../components/note-diffs.js";
import { Loaded } from "../components/states.js";
import { count, exactTime, shortSession } from "../format.js";
import { POLL_MS, useLoad } from "../load.js";
import { loadAll, usePages } from "../pages.js";
import { href, sessionHref, useParam } from "../route.js";

/** Slower than other views, since the server compares texts for each answer. */
const SESSION_POLL_MS = 3 * POLL_MS;

export function Sessions() {
  const projectKey = useParam("project");
  return (
    <Page
      title="Sessions"
      about="What each agent session wrote. Open one to read its changes, or to take them back."
      actions={
        <a class="button" href="#/undo">
          Undo by device
        </a>
      }
    >
      <SessionList key={projectKey} projectKey={projectKey} />
    </Page>
  );
}

function SessionList({ projectKey }: { projectKey: string }) {
  const pages = usePages(
    ["sessions", projectKey],
    "sessions",
    (page) => api.sync.listSessions({ projectKey, ...page }),
    {
      pollMs: SESSION_POLL_MS,
    },
  );
  return (
    <ListCard
      title={projectKey ? `In ${projectKey}` : "Latest first"}
      pages={pages}
      actions={projectKey && <a href="#/sessions">Show every project</a>}
      empty={[
        "session",
        "No sessions",
        "A session appears here once it has changed a note. An edit by hand has none.",
      ]}
    >
      {(session) => (
        <Row
          key={sessionHref(session)}
          icon="session"
          title={shortSession(session.session)}
          href={sessionHref(session)}
          ended={session.undone ? "Undone" : undefined}
          badges={<LineCounts {...session} />}
          details={[
            session.person,
            some(session.sources),
            some(session.projectKeys),
            count(session.noteCount, "note"),
            <Time key="at" at={session.endedAt} />,
          ]}
        />
      )}
    </ListCard>
  );
}

const some = (names: string[]) =>
  names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");

async function loadSession(request: { session: string; person: string }) {
  let session: AgentSession | undefined;
  const diffs = await loadAll("diffs", async (page) => {
    const answer = await api.sync.diffSession({ ...request, ...page });
    session = answer.session;
    return answer;
  });
  return session && { session, diffs };
}

export function Session({ id }: { id: string }) {
  const request = { session: id, person: useParam("person") };
  const load = useLoad(["session", request], () => loadSession(request), { pollMs: SESSION_POLL_MS });
  const session = load.value?.session;
  return (
    <Page
      title={`Session ${shortSession(id)}`}
      trail={[["Sessions", "#/sessions"]]}
      actions={
        session && (
          <>
            <a class="button" href={href(["audit"], { session: session.session })}>
              In the audit log
            </a>
            {!session.undone && (
              <a
                class="button primary"
                href={href(["undo"], { session: session.session, person: session.person })}
              >
                Preview an undo
              </a>
            )}
          </>
        )
      }
    >
      <Loaded load={load}>
        {({ session, diffs }) => (
          <>
            <Card
              title={`It changed ${count(session.noteCount, "note")}`}
              actions={session.undone ? <Badge>Undone</Badge> : <LineCounts {...session} />}
            >
              <Facts
                facts={{
                  Id: <code>{session.session}</code>,
                  ...(session.person && { Person: session.person }),
                  From: session.sources.join(", ") || "An unnamed client",
                  Projects: session.projectKeys.join(", "),
                  "First edit": exactTime(session.startedAt),
                  "Last edit": exactTime(session.endedAt),
                }}
              />
            </Card>
            <NoteDiffs diffs={diffs} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
