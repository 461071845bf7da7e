import type { Authkey, Token } from "../../../gen/recall/v1/credential_pb.js";
import { MAX_CREDENTIAL_DAYS } from "../../protocol/limits.js";
import { api } from "../api.js";
import { EditLimits, LimitFields, limitsFrom, ScopeFields } from "../components/access-fields.js";
import { AccessLists, AccessPage, Activity, Whose } from "../components/access-page.js";
import { AskToEnd } from "../components/dialog.js";
import { Choice, Field } from "../components/fields.js";
import type { Fields } from "../components/form.js";
import { Badge, Time } from "../components/layout.js";
import { Row } from "../components/list.js";
import { NewSecret, type Secret } from "../components/new-secret.js";
import { count, describeLimits } from "../format.js";
import { useLoad } from "../load.js";
import { loadAll } from "../pages.js";
import { href } from "../route.js";
import { useAuthkeys, useDevices } from "./devices.js";

const IF_LOST = "Revoke it, and make another.";
const TITLES: [string, string] = ["Issued", "Revoked or expired"];

/** A secret that belongs in an environment variable. */
function secretFor(variable: string, what: string, text: string): Secret {
  const advice = (
    <>
      Set it as <code>{variable}</code>.
    </>
  );
  return { what, text, advice };
}

export function Authkeys() {
  const [authkeys, devices] = [useAuthkeys(), useDevices()];
  // A row says how many of its devices still work, so none is shown until that is known.
  const load = { value: devices.value && authkeys.value, error: authkeys.error ?? devices.error };
  const liveDevicesOf = ({ id }: Authkey) =>
    devices.value?.filter(({ authkeyId, revokedAt }) => authkeyId === id && !revokedAt).length ?? 0;

  async function create(fields: Fields) {
    const { key } = await api.enrollment.createAuthkey({
      tag: fields("tag"),
      expiresInDays: Number(fields("days")),
      maxDevices: Number(fields("devices")),
      ephemeral: fields("ephemeral") !== "",
      limits: limitsFrom(fields),
    });
    return secretFor("RECALL_AUTHKEY", "authkey", key);
  }

  return (
    <AccessPage
      title="Authkeys"
      about="Secrets with which containers and cloud sessions enroll unattended."
      actions={
        <NewSecret label="New authkey" submit="Create" ifLost={IF_LOST} create={create}>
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
      <AccessLists
        noun="authkeys"
        load={load}
        titles={TITLES}
        hasEnded={endOf}
        textsOf={(authkey) => [authkey.tag, ...textsOf(authkey)]}
        empty={["key", "No authkeys", "Make one for machines that come and go."]}
      >
        {(authkey) => <AuthkeyRow key={authkey.id} authkey={authkey} devices={liveDevicesOf(authkey)} />}
      </AccessLists>
    </AccessPage>
  );
}

/** `devices` counts those that it enrolled and that still work, which they do after it has ended too. */
function AuthkeyRow({ authkey, devices }: { authkey: Authkey; devices: number }) {
  const { id, tag, maxDevices, person, revokedAt } = authkey;
  const name = tag || id;
  return (
    <Row
      icon="key"
      title={name}
      ended={endOf(authkey)}
      badges={authkey.ephemeral && <Badge>ephemeral</Badge>}
      details={detailsOf(authkey, name).toSpliced(
        1,
        0,
        <a key="devices" href={href(["devices"], { q: id })}>
          {count(devices, "live device")}
          {!endOf(authkey) && ` of at most ${maxDevices.toLocaleString("en")}`}
        </a>,
      )}
      actions={
        revokedAt ? (
          devices > 0 && <RevokeDevices authkeyId={id} name={name} devices={devices} />
        ) : (
          <>
            {!person && <EditLimits {...authkey} name={name} also="Its devices get the same limits." />}
            <RevokeAuthkey authkeyId={id} name={name} />
          </>
        )
      }
    />
  );
}

function RevokeDevices({ authkeyId, name, devices }: { authkeyId: string; name: string; devices: number }) {
  const run = () => api.enrollment.revokeAuthkey({ authkeyId, revokeDevices: true });
  return (
    <AskToEnd name={`the devices of ${name}`} done="Devices revoked" run={run}>
      <p>This cuts off the {count(devices, "device")} that it enrolled, at once.</p>
    </AskToEnd>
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
  const list = (page: object) => api.enrollment.listTokens({ ...page, everyone: true });

  async function create(fields: Fields) {
    const request = { name: fields("name"), scope: fields("scope"), expiresInDays: Number(fields("days")) };
    const { secret } = await api.enrollment.createToken({ ...request, limits: limitsFrom(fields) });
    return secretFor("RECALL_TOKEN", "token", secret);
  }

  return (
    <AccessPage
      title="Tokens"
      about="Named bearer tokens, for scripts."
      actions={
        <NewSecret label="New token" submit="Create" ifLost={IF_LOST} create={create}>
          <div class="grid pair">
            <Field label="Name" name="name" maxLength={64} required placeholder="nightly-export" />
            <DaysField />
          </div>
          <ScopeFields />
        </NewSecret>
      }
    >
      <AccessLists
        noun="tokens"
        load={useLoad(["tokens"], () => loadAll("tokens", list))}
        titles={TITLES}
        hasEnded={endOf}
        textsOf={(token) => [token.name, token.scope, ...textsOf(token)]}
        empty={["key", "No tokens", "Give each script its own, and you can revoke one alone."]}
      >
        {(token) => (
          <Row
            key={token.id}
            icon="key"
            title={token.name}
            ended={endOf(token)}
            badges={<Badge tone={token.scope === "admin" ? "info" : "plain"}>{token.scope}</Badge>}
            details={detailsOf(token, token.name)}
            actions={
              !endOf(token) && (
                <>
                  {token.scope === "sync" && !token.person && <EditLimits {...token} />}
                  <RevokeToken {...token} />
                </>
              )
            }
          />
        )}
      </AccessLists>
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

function textsOf({ id, person, limits }: Authkey | Token) {
  return [id, person, ...(limits?.projects ?? [])];
}

function detailsOf(secret: Authkey | Token, name: string) {
  const { id, person, limits, revokedAt, expiresAt } = secret;
  return [
    <Time key="at" label={endOf(secret) ?? "Expires"} at={revokedAt ?? expiresAt} />,
    person && <Whose key="whose" person={person} />,
    describeLimits(limits),
    <Activity key="activity" name={name} filter={{ device: id }} />,
  ];
}

function DaysField() {
  return (
    <Field
      label="Days it lasts"
      name="days"
      type="number"
      min={1}
      max={MAX_CREDENTIAL_DAYS}
      defaultValue="90"
      required
    />
  );
}
