import { must } from "../violation.js";
import { action, count, flag, id, text, time } from "./action.js";

export const PASSKEY_ACTIONS = {
  bootstrap_code: action({
    by: ["server"],
    subject: { expires_at: time },
    replay(ledger) {
      must(ledger.passkeys.size === 0, "a bootstrap code was issued though a passkey exists");
      ledger.hasBootstrapCode = true;
    },
  }),

  passkey_add: action({
    by: ["operator", "session"],
    subject: { credential_id: id, name: text, first: flag },
    replay(ledger, { credential_id, name, first }, { actor }) {
      must(first === (actor.kind === "operator"), "the operator adds the first passkey, and no other");
      must(!first || ledger.passkeys.size === 0, "a first passkey was added though one exists");
      must(!first || ledger.hasBootstrapCode, "a first passkey was added without a bootstrap code");
      ledger.introduce(ledger.passkeys, credential_id, { name });
      ledger.hasBootstrapCode = false;
    },
  }),

  passkey_remove: action({
    by: ["session", "host"],
    subject: { credential_id: id, name: text },
    replay({ passkeys }, { credential_id }, { actor }) {
      must(passkeys.delete(credential_id), "that passkey is not registered");
      must(passkeys.size > 0 || actor.kind === "host", "the last passkey was removed");
    },
  }),

  sessions_end: action({ by: ["session"], subject: { ended: count.min(1) } }),

  passkey_reset: action({
    by: ["host"],
    subject: { passkeys_removed: count, expires_at: time },
    replay(ledger, { passkeys_removed }) {
      const { size } = ledger.passkeys;
      must(passkeys_removed === size, `it says that ${passkeys_removed} passkeys were removed, of ${size}`);
      ledger.passkeys.clear();
      ledger.hasBootstrapCode = true;
    },
  }),
};
