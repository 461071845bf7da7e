import type { AdminService } from "../../../../gen/recall/v1/admin_service_pb.js";
import { parseCode } from "../../../protocol/ids.js";
import { visibleName } from "../../../protocol/names.js";
import { invalid, Refusal } from "../../../protocol/refusal.js";
import {
  BOOTSTRAP_CODE_GROUPS,
  bootstrapCodeExpiry,
  countPasskeys,
  findPasskey,
  insertPasskey,
  listPasskeys,
  type PasskeyRow,
  removePasskey,
  replaceBootstrapCode,
} from "../../../store/passkeys.js";
import type { Reader } from "../../../store/sql.js";
import { SERVER } from "../../../store/transaction.js";
import type { Context } from "../../context.js";
import type { Call, Handlers } from "../../operation.js";
import { recentSessionOf, sessionOf } from "./sessions.js";
import {
  Ceremonies,
  passkeysOffReason,
  registrationOptions,
  requireRelyingParty,
  verifyRegistration,
} from "./webauthn.js";

const MAX_PASSKEYS = 50;
/** Stands where a session's hash would, for the ceremonies that the root token starts. */
const BOOTSTRAP = "bootstrap";

interface Registration {
  challenge: string;
  userHandle: string;
  /** Throws unless the passkey may be stored. It is asked at the start, and again under the write lock. */
  check(db: Reader, at: string): void;
}

interface Answer {
  ceremonyId: string;
  name: string;
  credentialJson: string;
}

export function passkeyHandlers(context: Context) {
  const { store, clock } = context;
  const registrations = new Ceremonies<Registration>(clock);

  async function start(starter: string, check: Registration["check"]) {
    const party = requireRelyingParty(context);
    check(store.db, store.at);
    const options = await registrationOptions(party, listPasskeys(store.db));
    const id = registrations.start(starter, {
      challenge: options.challenge,
      userHandle: options.user.id,
      check,
    });
    return { ceremony: { id, optionsJson: JSON.stringify(options) } };
  }

  async function finish(starter: string, answer: Answer, call: Call) {
    const party = requireRelyingParty(context);
    const name = visibleName("name", answer.name, { min: 0 }) || "passkey";
    const { challenge, userHandle, check } = registrations.finish(answer.ceremonyId, starter);
    const credential = await verifyRegistration(party, challenge, answer.credentialJson);
    return call.write((tx) => {
      check(tx, tx.at);
      if (findPasskey(tx, credential.id)) {
        throw new Refusal("passkey_exists", "that passkey is already registered; use another authenticator");
      }
      const passkey = { ...credential, userHandle, name, createdAt: tx.at };
      insertPasskey(tx, passkey);
      return { passkey: toPasskey(passkey, call) };
    });
  }

  return {
    startBootstrap({ bootstrapCode }) {
      const code = parseCode(bootstrapCode, BOOTSTRAP_CODE_GROUPS);
      return start(BOOTSTRAP, (db, at) => checkBootstrap(db, at, code));
    },

    finishBootstrap: (answer, call) => finish(BOOTSTRAP, answer, call),

    startAddPasskey: (_, call) => start(recentSessionOf(call, clock.now()).secretSha256, checkRoom),

    finishAddPasskey: (answer, call) => finish(sessionOf(call).secretSha256, answer, call),

    listPasskeys: (_, call) => ({ passkeys: listPasskeys(store.db).map((row) => toPasskey(row, call)) }),

    removePasskey: ({ passkeyId }, call) =>
      call.write((tx) => {
        recentSessionOf(call, tx.now);
        const passkey = findPasskey(tx, passkeyId);
        if (!passkey) throw new Refusal("not_found", "no passkey has that id; it may be removed already");
        if (countPasskeys(tx) === 1) {
          throw new Refusal("last_passkey", "the last passkey cannot be removed; add another first");
        }
        removePasskey(tx, passkey);
        return {};
      }),
  } satisfies Partial<Handlers<typeof AdminService>>;
}

/** Issues the code that registers the first passkey, unless one exists or passkeys are off. */
export async function offerBootstrap(context: Context): Promise<string | undefined> {
  if (passkeysOffReason(context)) return undefined;
  return context.store.write(SERVER, (tx) => {
    if (countPasskeys(tx) > 0) return undefined;
    const { code, expiresAt } = replaceBootstrapCode(tx);
    tx.record({ action: "bootstrap_code", subject: { expires_at: expiresAt } });
    return code;
  });
}

function checkBootstrap(db: Reader, at: string, code: string): void {
  const refuse = (message: string) => new Refusal("bootstrap_refused", message);
  if (countPasskeys(db) > 0) {
    throw refuse(
      "a passkey already exists; sign in with it or, if all are lost, run 'recall-server reset-passkeys'",
    );
  }
  const expiresAt = bootstrapCodeExpiry(db, code);
  if (!expiresAt) throw refuse("that is not the bootstrap code; use the one that the server printed last");
  if (expiresAt <= at)
    throw refuse("the bootstrap code has expired; run 'recall-server reset-passkeys' for a new one");
}

function checkRoom(db: Reader): void {
  if (countPasskeys(db) >= MAX_PASSKEYS)
    throw invalid(`a server holds at most ${MAX_PASSKEYS} passkeys; remove one first`);
}

function toPasskey({ id, name, createdAt, lastUsedAt }: PasskeyRow, { caller }: Call) {
  return { id, name, createdAt, lastUsedAt, current: id === caller.session?.passkeyId };
}
