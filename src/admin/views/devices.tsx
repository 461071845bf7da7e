import type { Authkey, Device } from "../../../gen/recall/v1/credential_pb.js";
import { api, SERVER_URL } from "../api.js";
import { EditLimits } from "../components/access-fields.js";
import { AccessLists, AccessPage, Activity, Whose } from "../components/access-page.js";
import { Ask, AskToEnd } from "../components/dialog.js";
import { Field } from "../components/fields.js";
import type { Fields } from "../components/form.js";
import { Badge, Time } from "../components/layout.js";
import { ListCard, Row } from "../components/list.js";
import { describeLimits } from "../format.js";
import { useLoad } from "../load.js";
import { loadAll, usePagesOf } from "../pages.js";
import { go, href } from "../route.js";

export function useDevices() {
  const list = (page: object) => api.enrollment.listDevices({ ...page, everyone: true });
  return useLoad(["devices"], () => loadAll("devices", list));
}

export function useAuthkeys() {
  const list = (page: object) => api.enrollment.listAuthkeys({ ...page, everyone: true });
  return useLoad(["authkeys"], () => loadAll("authkeys", list));
}

export function Devices() {
  const authkeys = new Map(useAuthkeys().value?.map((authkey) => [authkey.id, authkey]));
  const authkeyOf = ({ authkeyId = "" }: Device) => authkeys.get(authkeyId);
  return (
    <AccessPage
      title="Devices"
      about="Machines that sign their requests with a key of their own."
      actions={<EnterCode />}
    >
      <Waiting />
      <AccessLists
        noun="devices"
        load={useDevices()}
        titles={["Enrolled", "Revoked"]}
        hasEnded={({ revokedAt }) => revokedAt}
        textsOf={(device) => [
          ...[device.name, device.id, device.scope, device.agent, device.fingerprint, device.authkeyId],
          ...[
            authkeyOf(device)?.tag,
            device.person && `@${device.person}/`,
            ...(device.limits?.projects ?? []),
          ],
        ]}
        empty={[
          "device",
          "No devices yet",
          <>
            Run <code>recall connect {SERVER_URL}</code> on a machine, then approve it here.
          </>,
        ]}
      >
        {(device) => <DeviceRow key={device.id} device={device} authkey={authkeyOf(device)} />}
      </AccessLists>
    </AccessPage>
  );
}

function EnterCode() {
  const run = (fields: Fields) => go(href(["approve", fields("code")]));
  return (
    <Ask label="Enter a code" prominent title="Approve a device" submit="Look it up" run={run}>
      <Field label="Code" name="code" required placeholder="XXXX-XXXX">
        What <code>recall connect</code> printed on that machine.
      </Field>
    </Ask>
  );
}

function DeviceRow({ device, authkey }: { device: Device; authkey?: Authkey }) {
  const { id, person, scope, lastSeen, revokedAt } = device;
  // Two people may both have a laptop.
  const name = person ? `${device.name} of ${person}` : device.name;
  const event = revokedAt ? "Revoked" : lastSeen ? "Seen" : "Enrolled";
  return (
    <Row
      icon="device"
      title={device.name}
      ended={revokedAt && "Revoked"}
      badges={
        <>
          <Badge tone={scope === "sync" ? "plain" : "info"}>{scope}</Badge>
          {device.ephemeral && <Badge>ephemeral</Badge>}
        </>
      }
      details={[
        <Time key="at" label={event} at={revokedAt ?? lastSeen ?? device.createdAt} />,
        person && <Whose key="whose" person={person} />,
        authkey && (
          <>
            Enrolled by the {authkey.revokedAt && "revoked "}authkey{" "}
            <a href={href(["authkeys"], { q: authkey.id })}>{authkey.tag || authkey.id}</a>
          </>
        ),
        describeLimits(device.limits),
        device.agent,
        <Activity key="activity" name={name} filter={{ device: id }} />,
        scope !== "worker" && (
          <a key="undo" href={href(["undo"], { device: id })} aria-label={`Undo edits of ${name}`}>
            Undo edits
          </a>
        ),
      ]}
      actions={
        !revokedAt && (
          <>
            {scope === "sync" && !person && <EditLimits {...device} />}
            <RevokeDevice id={id} name={name} />
          </>
        )
      }
    >
      <code class="fingerprint">{device.fingerprint}</code>
    </Row>
  );
}

function RevokeDevice({ id, name }: { id: string; name: string }) {
  return (
    <AskToEnd name={name} done="Device revoked" run={() => api.enrollment.revokeDevice({ deviceId: id })}>
      <p>
        It is cut off at once, and can come back only by enrolling again. The notes on its disk stay there.
      </p>
    </AskToEnd>
  );
}

/** The machines that wait for approval. Nothing is shown while there are none. */
export function Waiting() {
  const load = useLoad(["enrollments"], async () => (await api.enrollment.listEnrollments({})).enrollments);
  const pages = usePagesOf(load, { param: "waiting-page" });
  if (!pages.value?.length) return null;
  return (
    <ListCard title="Waiting for approval" pages={pages}>
      {({ userCode, name, agent }) => (
        <Row
          key={userCode}
          icon="device"
          title={name}
          details={[userCode, agent]}
          actions={
            <a class="button primary" href={href(["approve", userCode])} aria-label={`Review ${name}`}>
              Review
            </a>
          }
        />
      )}
    </ListCard>
  );
}
