import type { Enrollment } from "../../../gen/recall/v1/enrollment_service_pb.js";
import { api } from "../api.js";
import { limitsFrom, ScopeFields } from "../components/access-fields.js";
import { type Fields, Form } from "../components/form.js";
import { Card, Facts, Page } from "../components/layout.js";
import { Loaded } from "../components/states.js";
import { count } from "../format.js";
import { useLoad } from "../load.js";
import { go } from "../route.js";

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
      about="Approve it only if you started this yourself, and its screen shows the same fingerprint. The machine becomes yours, so a colleague approves their own."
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
