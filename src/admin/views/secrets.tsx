import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Authkey, Token } from "../../../gen/recall/v1/credential_pb.js";
import { api } from "../api.js";
import { LimitFields, limitsFrom, ScopeFields } from "../components/access-fields.js";
import { Ask, AskToEnd, Dialog } from "../components/dialog.js";
import { Choice, Field } from "../components/fields.js";
import type { Fields } from "../components/form.js";
import { Badge, Copyable, Time } from "../components/layout.js";
import { ListCard, Row } from "../components/list.js";
import { count, describeLimits } from "../format.js";
import { usePages } from "../pages.js";
import { AccessPage } from "./devices.js";

export function Authkeys() {
  const pages = usePages(["authkeys"], "authkeys", api.enrollment.listAuthkeys);

  async function create(fields: Fields) {
    const { key } = await api.enrollment.createAuthkey({
      tag: fields("tag"),
      expiresInDays: Number(fields("days")),
      maxDevices: Number(fields("devices")),
      ephemeral: fields("ephemeral") !== "",
      limits: limitsFrom(fields),
    });
    return key;
  }

  return (
    <AccessPage
      title="Authkeys"
      about="Secrets with which containers and cloud sessions enroll unattended."
      actions={
        <NewSecret what="authkey" variable="RECALL_AUTHKEY" create={create}>
          <Field label="Tag" name="tag" maxLength={32} placeholder="cloud">
            Its devices' names start with this.
          </Field>
          <div class="grid pair">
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
          <Choice type="checkbox" name="ephemeral" defaultChecked label="Ephemeral">
            Remove its devices once they go idle.
          </Choice>
          <LimitFields />
        </NewSecret>
      }
    >
      <ListCard
        title="Issued"
        pages={pages}
        empty={["key", "No authkeys", "Make one for machines that come and go."]}
      >
        {(authkey) => <AuthkeyRow key={authkey.id} {...authkey} />}
      </ListCard>
    </AccessPage>
  );
}

function AuthkeyRow(authkey: Authkey) {
  const { id, tag, maxDevices, limits } = authkey;
  const name = tag || id;
  return (
    <Row
      icon="key"
      title={name}
      ended={endOf(authkey)}
      badges={authkey.ephemeral && <Badge>ephemeral</Badge>}
      details={[lifetimeOf(authkey), `Up to ${count(maxDevices, "device")}`, describeLimits(limits)]}
      actions={!authkey.revokedAt && <RevokeAuthkey authkeyId={id} name={name} />}
    />
  );
}

function RevokeAuthkey({ authkeyId, name }: { authkeyId: string; name: string }) {
  const run = (fields: Fields) =>
    api.enrollment.revokeAuthkey({ authkeyId, revokeDevices: fields("devices") !== "" });
  return (
    <AskToEnd name={name} done="Authkey revoked" run={run}>
      <p>No further machine can enroll with it.</p>
      <Choice type="checkbox" name="devices" label="Also revoke the devices that it enrolled">
        Do this if the key has leaked.
      </Choice>
    </AskToEnd>
  );
}

export function Tokens() {
  const pages = usePages(["tokens"], "tokens", api.enrollment.listTokens);

  async function create(fields: Fields) {
    const request = { name: fields("name"), scope: fields("scope"), expiresInDays: Number(fields("days")) };
    return (await api.enrollment.createToken({ ...request, limits: limitsFrom(fields) })).secret;
  }

  return (
    <AccessPage
      title="Tokens"
      about="Named bearer tokens, for scripts."
      actions={
        <NewSecret what="token" variable="RECALL_TOKEN" create={create}>
          <div class="grid pair">
            <Field label="Name" name="name" maxLength={64} required placeholder="nightly-export" />
            <DaysField />
          </div>
          <ScopeFields />
        </NewSecret>
      }
    >
      <ListCard
        title="Issued"
        pages={pages}
        empty={["key", "No tokens", "Give each script its own, and you can revoke one alone."]}
      >
        {(token) => (
          <Row
            key={token.id}
            icon="key"
            title={token.name}
            ended={endOf(token)}
            badges={<Badge tone={token.scope === "admin" ? "info" : "plain"}>{token.scope}</Badge>}
            details={[lifetimeOf(token), describeLimits(token.limits)]}
            actions={!endOf(token) && <RevokeToken {...token} />}
          />
        )}
      </ListCard>
    </AccessPage>
  );
}

function RevokeToken({ id, name }: Token) {
  return (
    <AskToEnd name={name} done="Token revoked" run={() => api.enrollment.revokeToken({ tokenId: id })}>
      <p>Whatever uses it is cut off at once. This cannot be undone.</p>
    </AskToEnd>
  );
}

/** Why a secret no longer works. */
function endOf({ revokedAt, expiresAt }: Authkey | Token): "Revoked" | "Expired" | undefined {
  if (revokedAt) return "Revoked";
  return Date.parse(expiresAt) <= Date.now() ? "Expired" : undefined;
}

function lifetimeOf(secret: Authkey | Token) {
  return <Time label={endOf(secret) ?? "Expires"} at={secret.revokedAt ?? secret.expiresAt} />;
}

function DaysField() {
  return (
    <Field label="Days it lasts" name="days" type="number" min={1} max={365} defaultValue="90" required />
  );
}

interface NewSecretProps {
  what: string;
  /** The environment variable that it belongs in. */
  variable: string;
  create(fields: Fields): Promise<string>;
  children: ComponentChildren;
}

/** A button that asks for a new secret's terms, and then shows it, once. */
function NewSecret({ what, variable, create, children }: NewSecretProps) {
  const [secret, setSecret] = useState<string>();
  return (
    <>
      <Ask label={`New ${what}`} prominent submit="Create" run={(fields) => create(fields).then(setSecret)}>
        {children}
      </Ask>
      {secret && (
        <Dialog title={`Copy your new ${what}`} submit="Done" onClose={() => setSecret(undefined)}>
          <p>
            Set it as <code>{variable}</code>. The server keeps only its hash, so you will not see it again.
          </p>
          <Copyable what={`the ${what}`} text={secret} />
        </Dialog>
      )}
    </>
  );
}
