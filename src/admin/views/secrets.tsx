import { useState } from "preact/hooks";
import type { Authkey, Token } from "../../../gen/recall/v1/credential_pb.js";
import { api } from "../api.js";
import { LimitFields, limitsFrom, ScopeFields } from "../components/access-fields.js";
import { Copyable } from "../components/copyable.js";
import { Ask, Dialog } from "../components/dialog.js";
import { Choice, Field, type Fields } from "../components/form.js";
import { Badge, Card, Time } from "../components/layout.js";
import { PagedList, Row } from "../components/list.js";
import { Empty } from "../components/states.js";
import { count, describeLimits } from "../format.js";
import { usePages } from "../load.js";
import { AccessPage } from "./devices.js";

export function Authkeys() {
  const pages = usePages(api.enrollment.listAuthkeys, ({ authkeys }) => authkeys);
  const [secret, setSecret] = useState<string>();

  async function create(fields: Fields) {
    const { key } = await api.enrollment.createAuthkey({
      tag: fields("tag"),
      expiresInDays: Number(fields("days")),
      maxDevices: Number(fields("devices")),
      ephemeral: fields("ephemeral") !== "",
      limits: limitsFrom(fields),
    });
    setSecret(key);
  }

  return (
    <AccessPage
      title="Authkeys"
      about="Secrets with which containers and cloud sessions enroll unattended."
      actions={
        <Ask label="New authkey" prominent title="New authkey" submit="Create" run={create}>
          <Field
            label="Tag"
            name="tag"
            maxLength={32}
            placeholder="cloud"
            hint="Its devices' names start with this."
          />
          <div class="pair">
            <DaysField />
            <Field
              label="Most devices"
              name="devices"
              type="number"
              min={1}
              max={1_000_000}
              defaultValue="500"
              required
            />
          </div>
          <Choice
            type="checkbox"
            name="ephemeral"
            defaultChecked
            label="Ephemeral"
            hint="Remove its devices once they go idle."
          />
          <LimitFields />
        </Ask>
      }
    >
      {secret && (
        <ShownOnce
          what="authkey"
          variable="RECALL_AUTHKEY"
          secret={secret}
          onClose={() => setSecret(undefined)}
        />
      )}
      <Card title="Issued">
        <PagedList
          pages={pages}
          empty={
            <Empty icon="key" title="No authkeys">
              Make one for machines that come and go.
            </Empty>
          }
        >
          {(authkey) => (
            <Row
              key={authkey.id}
              icon="key"
              title={authkey.tag || authkey.id}
              past={Boolean(endOf(authkey))}
              badges={
                endOf(authkey) ? (
                  <Badge>{endOf(authkey)}</Badge>
                ) : (
                  authkey.ephemeral && <Badge>ephemeral</Badge>
                )
              }
              details={[
                <Lifetime key="ends" {...authkey} />,
                `Up to ${count(authkey.maxDevices, "device")}`,
                describeLimits(authkey.limits),
              ]}
              actions={
                !authkey.revokedAt && (
                  <RevokeAuthkey authkeyId={authkey.id} name={authkey.tag || authkey.id} />
                )
              }
            />
          )}
        </PagedList>
      </Card>
    </AccessPage>
  );
}

function RevokeAuthkey({ authkeyId, name }: { authkeyId: string; name: string }) {
  const run = (fields: Fields) =>
    api.enrollment.revokeAuthkey({ authkeyId, revokeDevices: fields("devices") !== "" });
  return (
    <Ask
      label="Revoke"
      name={`Revoke ${name}`}
      title={`Revoke ${name}?`}
      submit="Revoke"
      tone="danger"
      done="Authkey revoked"
      run={run}
    >
      <p>No further machine can enroll with it.</p>
      <Choice
        type="checkbox"
        name="devices"
        label="Also revoke the devices that it enrolled"
        hint="Do this if the key has leaked."
      />
    </Ask>
  );
}

export function Tokens() {
  const pages = usePages(api.enrollment.listTokens, ({ tokens }) => tokens);
  const [secret, setSecret] = useState<string>();

  async function create(fields: Fields) {
    const request = { name: fields("name"), scope: fields("scope"), expiresInDays: Number(fields("days")) };
    setSecret((await api.enrollment.createToken({ ...request, limits: limitsFrom(fields) })).secret);
  }

  return (
    <AccessPage
      title="Tokens"
      about="Named bearer tokens, for scripts."
      actions={
        <Ask label="New token" prominent title="New token" submit="Create" run={create}>
          <div class="pair">
            <Field label="Name" name="name" maxLength={64} required placeholder="nightly-export" />
            <DaysField />
          </div>
          <ScopeFields scopes={["sync", "admin"]} />
        </Ask>
      }
    >
      {secret && (
        <ShownOnce
          what="token"
          variable="RECALL_TOKEN"
          secret={secret}
          onClose={() => setSecret(undefined)}
        />
      )}
      <Card title="Issued">
        <PagedList
          pages={pages}
          empty={
            <Empty icon="key" title="No tokens">
              Give each script its own, and you can revoke one alone.
            </Empty>
          }
        >
          {(token) => (
            <Row
              key={token.id}
              icon="key"
              title={token.name}
              past={Boolean(endOf(token))}
              badges={
                <Badge tone={token.scope === "admin" && !endOf(token) ? "info" : "plain"}>
                  {endOf(token) ?? token.scope}
                </Badge>
              }
              details={[<Lifetime key="ends" {...token} />, describeLimits(token.limits)]}
              actions={
                !endOf(token) && (
                  <Ask
                    label="Revoke"
                    name={`Revoke ${token.name}`}
                    title={`Revoke ${token.name}?`}
                    submit="Revoke"
                    tone="danger"
                    done="Token revoked"
                    run={() => api.enrollment.revokeToken({ tokenId: token.id })}
                  >
                    <p>Whatever uses it is cut off at once. This cannot be undone.</p>
                  </Ask>
                )
              }
            />
          )}
        </PagedList>
      </Card>
    </AccessPage>
  );
}

/** Why a secret no longer works. */
function endOf({ revokedAt, expiresAt }: Authkey | Token): "Revoked" | "Expired" | undefined {
  if (revokedAt) return "Revoked";
  return Date.parse(expiresAt) <= Date.now() ? "Expired" : undefined;
}

function Lifetime(secret: Authkey | Token) {
  return (
    <>
      {endOf(secret) ?? "Expires"} <Time at={secret.revokedAt ?? secret.expiresAt} />
    </>
  );
}

function DaysField() {
  return (
    <Field label="Days it lasts" name="days" type="number" min={1} max={365} defaultValue="90" required />
  );
}

function ShownOnce({
  what,
  variable,
  secret,
  onClose,
}: {
  what: string;
  variable: string;
  secret: string;
  onClose(): void;
}) {
  return (
    <Dialog title={`Copy your new ${what}`} onClose={onClose}>
      {(close) => (
        <div class="form">
          <p>
            Set it as <code>{variable}</code>. The server keeps only its hash, so you will not see it again.
          </p>
          <Copyable what={`the ${what}`} text={secret} />
          <div class="actions">
            <button type="button" class="primary" onClick={close}>
              Done
            </button>
          </div>
        </div>
      )}
    </Dialog>
  );
}
