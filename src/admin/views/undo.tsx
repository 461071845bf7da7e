import { useState } from "preact/hooks";
import type { UndoSessionResponse } from "../../../gen/recall/v1/sync_service_pb.js";
import { DAY_MS, isoTime, MINUTE_MS } from "../../platform/clock.js";
import { api, SOURCE_ENV } from "../api.js";
import { Ask } from "../components/dialog.js";
import { Field } from "../components/fields.js";
import { type Fields, Form } from "../components/form.js";
import { Card, type Links, Page } from "../components/layout.js";
import { Row } from "../components/list.js";
import { NoteDiffs } from "../components/note-diffs.js";
import { notify, toast } from "../components/notices.js";
import { Empty, Loaded } from "../components/states.js";
import { reasonOf } from "../errors.js";
import { count, exactTime, shortSession } from "../format.js";
import { useLoad } from "../load.js";
import { filterHref, go, sessionHref, useParam } from "../route.js";

/** What to take back. */
type Target = { session: string; person: string } | { device: string; since: string; person?: string };

export function Undo() {
  const [session, device, since, person] = [
    useParam("session"),
    useParam("device"),
    useParam("since"),
    useParam("person"),
  ];
  const trail: Links = [["Sessions", "#/sessions"]];
  if (session) trail.push([shortSession(session), sessionHref({ session, person })]);
  return (
    <Page
      title={session ? "Undo a session" : "Undo by device"}
      trail={trail}
      about="It takes back these edits and keeps what others have written since. An undo can itself be undone."
    >
      {session ? (
        <Preview target={{ session, person }} />
      ) : (
        <ByDevice key={device + since} device={device} since={since} person={person} />
      )}
    </Page>
  );
}

function ByDevice({ device, since, person }: Record<"device" | "since" | "person", string>) {
  // A preview under a form that names another device would seem to be that one's.
  const [isEdited, setEdited] = useState(false);
  function run(fields: Fields) {
    setEdited(false);
    go(filterHref({ device: fields("device"), since: isoTime(Date.parse(fields("since"))) }));
  }
  return (
    <>
      <div class="card padded" onInput={() => setEdited(true)}>
        <Form submit="Preview" tone="plain" notDone={false} run={run}>
          <div class="grid columns">
            <Field label="Device" name="device" required defaultValue={device}>
              The name of a device or a token, or the id of an authkey for all of its devices.
            </Field>
            <Field
              label="Since"
              name="since"
              type="datetime-local"
              required
              defaultValue={localTime(Date.parse(since) || Date.now() - DAY_MS)}
            >
              In your own time zone.
            </Field>
          </div>
        </Form>
      </div>
      {device && since && !isEdited && <Preview target={{ device, since, person: person || undefined }} />}
    </>
  );
}

/** In the form that a `datetime-local` input takes. */
function localTime(ms: number): string {
  return isoTime(ms - new Date(ms).getTimezoneOffset() * MINUTE_MS).slice(0, 16);
}

function Preview({ target }: { target: Target }) {
  const load = useLoad(["undo", target], () => api.sync.undoSession({ ...target, dryRun: true }), {
    pollMs: false,
  });
  return (
    <Loaded load={load}>
      {(plan) => (
        <>
          {plan.diffs.length > 0 ? (
            <Card
              title={`The undo would change ${count(plan.diffs.length, "note")}`}
              actions={<Confirm target={target} plan={plan} />}
            >
              <p class="padded quiet">Nothing has changed yet. {clashesOf(plan, "would hold")}</p>
            </Card>
          ) : (
            <div class="card">
              <Empty icon="check" title="Nothing to take back">
                No note that the undo can reach still holds these edits.
              </Empty>
            </div>
          )}
          <Unreached {...plan} />
          <NoteDiffs diffs={plan.diffs} />
        </>
      )}
    </Loaded>
  );
}

function clashesOf({ diffs }: UndoSessionResponse, verb: string): string {
  const clashes = diffs.filter(({ clash }) => clash).length;
  return clashes > 0
    ? `${count(clashes, "note")} ${verb} a clash to settle, where others have since changed the same words.`
    : "";
}

function Confirm({ target, plan }: { target: Target; plan: UndoSessionResponse }) {
  async function run() {
    const done = await api.sync
      .undoSession({ ...target, preview: plan.preview, sourceEnv: SOURCE_ENV })
      .catch((cause) => {
        if (reasonOf(cause) !== "stale_base") throw cause;
        throw new Error("The notes have changed since this preview. Cancel, and read the new one.", {
          cause,
        });
      });
    const undone = `Undone in ${count(done.diffs.length, "note")}`;
    const caveats = [
      clashesOf(done, "got"),
      done.unreached.length > 0 && `${count(done.unreached.length, "other")} could not be reached.`,
    ].filter(Boolean);
    if (caveats.length > 0) notify(`${undone}. ${caveats.join(" ")}`);
    else toast(undone);
    if (done.undoSession) go(sessionHref({ session: done.undoSession }));
  }
  const what =
    "session" in target
      ? `session ${shortSession(target.session)}`
      : `what ${target.device} wrote since ${exactTime(target.since)}`;
  return (
    <Ask
      label="Undo"
      prominent
      title={`Undo ${what}, in ${count(plan.diffs.length, "note")}?`}
      submit="Undo"
      tone="danger"
      notDone="Nothing was undone."
      run={run}
    >
      <p>Each machine gets the result at its next sync. Every text stays in the history.</p>
    </Ask>
  );
}

function Unreached({ unreached, unreachedProjectCount }: UndoSessionResponse) {
  if (unreached.length + unreachedProjectCount === 0) return null;
  return (
    <Card title="Left as they are">
      <ul>
        {unreached.map(({ projectKey, filePath, message }) => (
          <Row
            key={`${projectKey}\0${filePath}`}
            icon="alert"
            title={filePath || projectKey}
            details={[filePath && projectKey, message]}
          />
        ))}
        {unreachedProjectCount > 0 && (
          <Row
            icon="alert"
            title={count(unreachedProjectCount, "project")}
            details={["Outside your limits"]}
          />
        )}
      </ul>
    </Card>
  );
}
