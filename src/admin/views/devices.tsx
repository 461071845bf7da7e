import type { Device } from "../../../gen/recall/v1/credential_pb.js";
import type { Enrollment } from "../../../gen/recall/v1/enrollment_service_pb.js";
import { api, SERVER_URL } from "../api.js";
import { limitsFrom, ScopeFields } from "../components/access-fields.js";
import { Ask, AskToEnd } from "../components/dialog.js";
import { Field } from "../components/fields.js";
import { type Fields, Form } from "../components/form.js";
import { Badge, Card, Facts, Page, type PageProps, Tabs, Time } from "../components/layout.js";
import { ListCard, Row } from "../components/list.js";
import { Loaded } from "../components/states.js";
import { count, describeLimits } from "../format.js";
import { useLoad } from "../load.js";
import { usePages, usePagesOf } from "../pages.js";
import { go, href } from "../route.js";

/** The page for one kind of credential, with tabs that lead to the other two. */
export function AccessPage({ children, ...page }: PageProps & { title: "Devices" | "Authkeys" | "Tokens" }) {
  const linkTo = (title: string) => href([title.toLowerCase()]);
  return (
    <Page {...page}>
      <Tabs
        label="Credentials"
        links={["Devices", "Authkeys", "Tokens"].map((title) => [title, linkTo(title)])}
        current={linkTo(page.title)}
      />
      {children}
    </Page>
  );
}

export function Devices() {
  const pages = usePages(["devices"], "devices", api.enrollment.listDevices);
  return (
    <AccessPage
      title="Devices"
      about="Machines that sign their requests with a key of their own."
      actions={<EnterCode />}
    >
      <Waiting />
      <ListCard
        title="Enrolled"
        pages={pages}
        empty={[
          "device",
          "No devices yet",
          <>
            Run <code>recall connect {SERVER_URL}</code> on a machine, then approve it here.
          </>,
        ]}
      >
        {(device) => <DeviceRow key={device.id} {...device} />}
      </ListCard>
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

function DeviceRow(device: Device) {
  const { name, scope, lastSeen, revokedAt } = device;
  const event = revokedAt ? "Revoked" : lastSeen ? "Seen" : "Enrolled";
  return (
    <Row
      icon="device"
      title={name}
      ended={revokedAt && "Revoked"}
      badges={
        <>
          <Badge tone={scope === "sync" ? "plain" : "info"}>{scope}</Badge>
          {device.ephemeral && <Badge>ephemeral</Badge>}
        </>
      }
      details={[
        <Time key="at" label={event} at={revokedAt ?? lastSeen ?? device.createdAt} />,
        describeLimits(device.limits),
        device.agent,
      ]}
      actions={!revokedAt && <RevokeDevice {...device} />}
    >
      <code class="fingerprint">{device.fingerprint}</code>
    </Row>
  );
}

function RevokeDevice({ id, name }: Device) {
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

/** The page behind the link that `recall connect` prints. Opening it approves nothing: that takes a button. */
export function Approve({ userCode }: { userCode: string }) {
  const load = useLoad(
    ["enrollment", userCode],
    async () => (await api.enrollment.getEnrollment({ userCode })).enrollment,
  );
  return (
    <Page
      title="Approve a device"
      trail={[["Devices", "#/devices"]]}
      about="Approve it only if you started this yourself, and its screen shows the same fingerprint."
    >
      <Loaded load={load}>{(enrollment) => <Decision {...enrollment} />}</Loaded>
    </Page>
  );
}

function Decision({ userCode, name, agent, fingerprint, expiresIn }: Enrollment) {
  async function approve(fields: Fields) {
    const access = { scope: fields("scope"), limits: limitsFrom(fields) };
    // With the fingerprint, so that only the key on this screen can be let in.
    await api.enrollment.approveEnrollment({ userCode, fingerprint, ...access });
    go("#/devices");
  }

  async function deny() {
    await api.enrollment.denyEnrollment({ userCode });
    go("#/devices");
  }

  return (
    <div class="grid columns">
      <Card title={name}>
        <Facts
          facts={{
            Code: <code>{userCode}</code>,
            Fingerprint: <code>{fingerprint}</code>,
            Client: agent || "Not given",
            "Expires in": count(Math.ceil(expiresIn / 60), "minute"),
          }}
        />
        <footer>
          <span class="quiet">Not yours?</span>
          <Form submit="Deny" tone="plain" done="Device denied" run={deny} />
        </footer>
      </Card>
      <div class="card padded">
        <Form submit="Approve" done="Device approved" run={approve}>
          <ScopeFields />
        </Form>
      </div>
    </div>
  );
}
