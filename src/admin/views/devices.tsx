import type { ComponentChildren } from "preact";
import { api, SERVER_URL } from "../api.js";
import { Ask } from "../components/dialog.js";
import { Field } from "../components/form.js";
import { Badge, Card, Page, Tabs, Time } from "../components/layout.js";
import { PagedList, Row } from "../components/list.js";
import { Empty } from "../components/states.js";
import { describeLimits } from "../format.js";
import { POLL_MS, pageOf, usePages } from "../load.js";
import { go, href } from "../route.js";

interface AccessPageProps {
  title: "Devices" | "Authkeys" | "Tokens";
  about: string;
  actions: ComponentChildren;
  children: ComponentChildren;
}

/** One of the three lists of what may reach the notes. */
export function AccessPage({ children, ...page }: AccessPageProps) {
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
  const pages = usePages(api.enrollment.listDevices, ({ devices }) => devices, POLL_MS);
  return (
    <AccessPage
      title="Devices"
      about="Machines that sign their requests with a key of their own."
      actions={
        <Ask
          label="Enter a code"
          prominent
          title="Approve a device"
          submit="Look it up"
          run={(fields) => go(href(["approve", fields("code")]))}
        >
          <Field
            label="Code"
            name="code"
            required
            placeholder="XXXX-XXXX"
            hint={
              <>
                What <code>recall connect</code> printed on that machine.
              </>
            }
          />
        </Ask>
      }
    >
      <Waiting />
      <Card title="Enrolled">
        <PagedList
          pages={pages}
          empty={
            <Empty icon="device" title="No devices yet">
              Run <code>recall connect {SERVER_URL}</code> on a machine, then approve it here.
            </Empty>
          }
        >
          {({ id, name, scope, ephemeral, agent, fingerprint, limits, createdAt, lastSeen, revokedAt }) => (
            <Row
              key={id}
              icon="device"
              title={name}
              past={Boolean(revokedAt)}
              badges={
                revokedAt ? (
                  <Badge>Revoked</Badge>
                ) : (
                  <>
                    <Badge tone={scope === "sync" ? "plain" : "info"}>{scope}</Badge>
                    {ephemeral && <Badge>ephemeral</Badge>}
                  </>
                )
              }
              details={[
                revokedAt ? (
                  <>
                    Revoked <Time at={revokedAt} />
                  </>
                ) : lastSeen ? (
                  <>
                    Seen <Time at={lastSeen} />
                  </>
                ) : (
                  <>
                    Enrolled <Time at={createdAt} />
                  </>
                ),
                describeLimits(limits),
                agent,
              ]}
              actions={
                !revokedAt && (
                  <Ask
                    label="Revoke"
                    name={`Revoke ${name}`}
                    title={`Revoke ${name}?`}
                    submit="Revoke"
                    tone="danger"
                    done="Device revoked"
                    run={() => api.enrollment.revokeDevice({ deviceId: id })}
                  >
                    <p>
                      It is cut off at once, and can come back only by enrolling again. The notes on its disk
                      stay there.
                    </p>
                  </Ask>
                )
              }
            >
              <code class="fingerprint">{fingerprint}</code>
            </Row>
          )}
        </PagedList>
      </Card>
    </AccessPage>
  );
}

/** The machines that wait for approval. Nothing is shown while there are none. */
export function Waiting() {
  const pages = usePages(
    async (page) => pageOf((await api.enrollment.listEnrollments({})).enrollments, page),
    ({ items }) => items,
    POLL_MS,
  );
  if (!pages.value?.length && !pages.previous) return null;
  return (
    <Card title="Waiting for approval">
      <PagedList pages={pages} empty={null}>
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
      </PagedList>
    </Card>
  );
}
