import type { Enrollment } from "../../../gen/recall/v1/enrollment_service_pb.js";
import { api } from "../api.js";
import { limitsFrom, ScopeFields } from "../components/access-fields.js";
import { type Fields, Form } from "../components/form.js";
import { Card, Facts, Page } from "../components/layout.js";
import { Loaded } from "../components/states.js";
import { count } from "../format.js";
import { useLoad } from "../load.js";
import { go } from "../route.js";

/** Where the link that `recall connect` prints leads. Opening it decides nothing. */
export function Approve({ userCode }: { userCode: string }) {
  const load = useLoad(async () => (await api.enrollment.getEnrollment({ userCode })).enrollment);
  return (
    <Page
      title="Approve a device"
      trail={[["Devices", "#/devices"]]}
      about="Approve it only if you started this yourself, and its screen shows the same fingerprint."
    >
      <Loaded load={load}>{(enrollment) => <Decision enrollment={enrollment} />}</Loaded>
    </Page>
  );
}

function Decision({
  enrollment: { userCode, name, agent, fingerprint, expiresIn },
}: {
  enrollment: Enrollment;
}) {
  async function approve(fields: Fields) {
    // With the fingerprint, so that only the key on this screen can be let in.
    await api.enrollment.approveEnrollment({
      userCode,
      fingerprint,
      scope: fields("scope"),
      limits: limitsFrom(fields),
    });
    go("#/devices");
  }

  async function deny() {
    await api.enrollment.denyEnrollment({ userCode });
    go("#/devices");
  }

  return (
    <div class="columns">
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
          <ScopeFields scopes={["sync", "admin", "worker"]} />
        </Form>
      </div>
    </div>
  );
}
