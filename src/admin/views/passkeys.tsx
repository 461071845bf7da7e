import type { Passkey } from "../../../gen/recall/v1/admin_service_pb.js";
import { api, checkSession, sessionStatus, setToken, token } from "../api.js";
import { Ask, AskToEnd } from "../components/dialog.js";
import { Field } from "../components/fields.js";
import { type Fields, Form } from "../components/form.js";
import { Badge, Card, Page, Time } from "../components/layout.js";
import { Row } from "../components/list.js";
import { Empty, Loaded } from "../components/states.js";
import { addPasskey, withRecentSignIn } from "../credentials.js";
import { useLoad } from "../load.js";
import { WhyNoPasskeys } from "./sign-in.js";

export function Passkeys() {
  return token.use() ? <WithoutSession /> : <WithSession />;
}

function WithoutSession() {
  const status = sessionStatus.use();
  return (
    <Page title="Passkeys">
      <div class="card centred">
        <Empty icon="key" title="You signed in with a token">
          Only a passkey's own session can manage passkeys.
        </Empty>
        {status?.passkeyOrigin === location.origin ? (
          <Form
            submit={status.bootstrapped ? "Switch to a passkey" : "Create the first passkey"}
            run={() => checkSession().finally(() => setToken(null))}
          />
        ) : (
          status && <WhyNoPasskeys {...status} />
        )}
      </div>
    </Page>
  );
}

function WithSession() {
  const load = useLoad(["passkeys"], () =>
    Promise.all([api.admin.listPasskeys({}), api.admin.listSessions({})]),
  );
  return (
    <Page
      title="Passkeys"
      about="What signs you in to this page. Keep two, in case you lose one."
      actions={<Add />}
    >
      <Loaded load={load}>
        {([{ passkeys }, { sessions }]) => (
          <>
            <Card title="Registered">
              <ul>
                {passkeys.map((passkey) => (
                  <PasskeyRow key={passkey.id} passkey={passkey} removable={passkeys.length > 1} />
                ))}
              </ul>
            </Card>
            <Card title="Sessions" actions={sessions.length > 1 && <SignOutOthers />}>
              <ul>
                {sessions.map(({ passkeyId, createdAt, lastUsedAt, current }) => (
                  <Row
                    key={createdAt}
                    icon="device"
                    title={`With ${passkeys.find(({ id }) => id === passkeyId)?.name}`}
                    badges={current && <Badge tone="good">This browser</Badge>}
                    details={[
                      <Time key="signed" label="Signed in" at={createdAt} />,
                      <Time key="active" label="Active" at={lastUsedAt} />,
                    ]}
                  />
                ))}
              </ul>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function PasskeyRow({ passkey, removable }: { passkey: Passkey; removable: boolean }) {
  const { name, current, createdAt, lastUsedAt } = passkey;
  return (
    <Row
      icon="key"
      title={name}
      badges={current && <Badge tone="good">In use here</Badge>}
      details={[
        <Time key="added" label="Added" at={createdAt} />,
        lastUsedAt ? <Time key="used" label="Used" at={lastUsedAt} /> : "Never used",
      ]}
      actions={removable && <Remove {...passkey} />}
    />
  );
}

function Add() {
  const run = (fields: Fields) => addPasskey(fields("name"));
  return (
    <Ask label="Add a passkey" prominent submit="Continue" done="Passkey added" run={run}>
      <Field label="Passkey name" name="name" maxLength={64} placeholder="Laptop">
        You may be asked for a passkey that you already have first.
      </Field>
    </Ask>
  );
}

function Remove({ id, name, current }: Passkey) {
  const run = () => withRecentSignIn(() => api.admin.removePasskey({ passkeyId: id }));
  return (
    <AskToEnd verb="Remove" name={name} done="Passkey removed" run={run}>
      <p>It can no longer sign in, and its sessions end{current && ", this one included"}.</p>
    </AskToEnd>
  );
}

function SignOutOthers() {
  const run = () => withRecentSignIn(() => api.admin.signOutOthers({}));
  return (
    <Ask
      label="Sign out the others"
      title="Sign out every other browser?"
      submit="Sign them out"
      tone="danger"
      done="Other sessions ended"
      run={run}
    >
      <p>Their passkeys can still sign in again. If one is lost, remove it too.</p>
    </Ask>
  );
}
