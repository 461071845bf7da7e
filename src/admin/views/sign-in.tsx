import { useState } from "preact/hooks";
import type { GetSessionResponse } from "../../../gen/recall/v1/admin_service_pb.js";
import { signedOutBecause } from "../api.js";
import { Field } from "../components/fields.js";
import { Form } from "../components/form.js";
import { Page } from "../components/layout.js";
import { Notices } from "../components/notices.js";
import { Problem } from "../components/states.js";
import { createFirstPasskey, signInWithPasskey, signInWithToken } from "../credentials.js";

/** Shown in place of any view, whose link it keeps, until the reader has signed in. */
export function SignIn({ status }: { status: GetSessionResponse }) {
  const [wantsToken, setWantsToken] = useState(false);
  const reason = signedOutBecause.use();
  const passkeysWork = status.passkeyOrigin === location.origin;

  return (
    <main class="grid sign-in">
      <div class="brand">
        <img src="admin/icon.svg" alt="" />
        Recall
      </div>
      <Notices />
      {reason && <Problem error={reason} />}
      <div class="card grid">
        {wantsToken || !passkeysWork ? (
          <WithToken />
        ) : status.bootstrapped ? (
          <WithPasskey />
        ) : (
          <FirstPasskey />
        )}
      </div>
      {passkeysWork ? (
        <button type="button" class="link" onClick={() => setWantsToken(!wantsToken)}>
          {wantsToken ? "Use a passkey instead" : "Use a token instead"}
        </button>
      ) : (
        <WhyNoPasskeys {...status} />
      )}
    </main>
  );
}

function WithPasskey() {
  return (
    <Page title="Sign in" about="Approve your machines, read what Claude Code wrote, and undo it.">
      <Form submit="Sign in with a passkey" notDone={false} run={signInWithPasskey} />
    </Page>
  );
}

function WithToken() {
  return (
    <Page title="Sign in with a token" about="This tab keeps the token until you close it or sign out.">
      <Form submit="Sign in" notDone={false} run={(fields) => signInWithToken(fields("token"))}>
        <Field label="Token" name="token" type="password" required>
          An admin token, or the root token from <code>recall-server token</code>.
        </Field>
      </Form>
    </Page>
  );
}

function FirstPasskey() {
  return (
    <Page title="Create your first passkey" about="From then on, your fingerprint, face or PIN signs you in.">
      <Form
        submit="Create passkey"
        done="Passkey created. Now sign in with it."
        run={(fields) => createFirstPasskey(fields("token"), fields("code"), fields("name"))}
      >
        <Field label="Root token" name="token" type="password" required>
          Your <code>RECALL_TOKEN</code>, or what <code>recall-server token</code> prints.
        </Field>
        <Field label="Bootstrap code" name="code" required placeholder="XXXX-XXXX-XXXX-XXXX">
          Printed when the server starts, and by <code>recall-server reset-passkeys</code>.
        </Field>
        <Field label="Passkey name" name="name" maxLength={64} placeholder="Phone" />
      </Form>
    </Page>
  );
}

export function WhyNoPasskeys({ passkeyOrigin, passkeysOffReason }: GetSessionResponse) {
  if (!passkeyOrigin) return <p class="quiet">Passkeys are off: {passkeysOffReason}.</p>;
  return (
    <p class="quiet">
      Passkeys work at <a href={`${passkeyOrigin}/admin${location.hash}`}>{passkeyOrigin}/admin</a>. To use
      them at another address, set <code>RECALL_PUBLIC_URL</code>.
    </p>
  );
}
