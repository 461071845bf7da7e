import type { AuditEvent } from "../audit/actions/index.js";
import { findEvents, sharedLeaves } from "../store/audit-log.js";
import { findAuthkey, revokeAuthkey, revokeToken, setLimits } from "../store/credentials.js";
import { clearEnrollments, findDevice, listNonces, revokeDevice, spendNonce } from "../store/devices.js";
import { type Forgets, forgetsSince } from "../store/forgets.js";
import { devicesToRemember, rememberLostDevices } from "../store/lost-devices.js";
import {
  clearBootstrapCode,
  endAllSessions,
  findPasskey,
  listPasskeys,
  removePasskey,
} from "../store/passkeys.js";
import { clearInvitations } from "../store/people.js";
import { readSetting } from "../store/settings.js";
import type { Reader } from "../store/sql.js";
import type { Transaction } from "../store/transaction.js";
import { lastVersionId, skipVersionIds } from "../store/version-ids.js";
import { forgetAgain } from "./forget.js";
import { mergeHiddenEdits } from "./hidden-edits.js";
import { PEOPLE_ACTIONS, repeatForPerson } from "./people.js";
import { PROJECT_ACTIONS, retireAgain } from "./retirements.js";

/** What was revoked, limited, removed, retired or erased after a snapshot was taken. Restoring it must not undo it. */
export interface Withdrawals {
  events: AuditEvent[];
  devices: ReturnType<typeof devicesToRemember>;
  nonces: ReturnType<typeof listNonces>;
  forgets: Forgets;
  lastVersionId: number;
}

const WITHDRAWING: AuditEvent["action"][] = [
  "revoke",
  "authkey_revoke",
  "token_revoke",
  "limits_set",
  "passkey_remove",
  "passkey_reset",
  ...PEOPLE_ACTIONS,
  ...PROJECT_ACTIONS,
];

/** Throws if `replaced` is damaged, or belongs to another server and so says nothing about this one. */
export function readWithdrawals(replaced: Reader, snapshot: Reader, since: string): Withdrawals {
  if (readSetting(replaced, "checkpoint_key") !== readSetting(snapshot, "checkpoint_key")) {
    throw new Error("it belongs to another server");
  }
  const start = sharedLeaves(replaced, snapshot);
  return {
    events: findEvents(replaced, { start, since, actions: WITHDRAWING }),
    devices: devicesToRemember(replaced),
    nonces: listNonces(replaced),
    forgets: forgetsSince(replaced, snapshot),
    lastVersionId: lastVersionId(replaced),
  };
}

/** Makes a snapshot fit to be the server's database: what was withdrawn since it was taken stays withdrawn. */
export function restoreDatabase(tx: Transaction, source: string, withdrawals: Withdrawals[]): void {
  tx.record({ action: "database_restore", subject: { source } });
  // Any of these may have been ended or refused since the snapshot, so none is kept.
  endAllSessions(tx);
  clearBootstrapCode(tx);
  clearEnrollments(tx);
  clearInvitations(tx);
  skipVersionIds(tx, Math.max(0, ...withdrawals.map(({ lastVersionId }) => lastVersionId)));

  retireAgain(
    tx,
    withdrawals.flatMap(({ events }) => events),
  );
  for (const { events, devices, nonces } of withdrawals) {
    for (const event of events) {
      withdraw(tx, event);
      repeatForPerson(tx, event);
    }
    rememberLostDevices(tx, devices);
    // Without its nonces, a signed request that the replaced database had served could be played again.
    for (const { deviceId, nonce, expiresAt } of nonces) {
      if (findDevice(tx, deviceId)) spendNonce(tx, deviceId, nonce, expiresAt);
    }
  }
  forgetAgain(
    tx,
    withdrawals.map(({ forgets }) => forgets),
  );
  mergeHiddenEdits(tx);
}

/** Repeats a withdrawal, with its leaf. One for something that the snapshot lacks is skipped. */
function withdraw(tx: Transaction, { action, subject }: AuditEvent): void {
  if (action === "revoke") {
    revokeDevice(tx, subject.device_id);
  } else if (action === "authkey_revoke") {
    if (findAuthkey(tx, subject.authkey_id)) revokeAuthkey(tx, subject.authkey_id, subject.revoke_devices);
  } else if (action === "token_revoke") {
    revokeToken(tx, subject.token_id);
  } else if (action === "limits_set") {
    const { projects, read_only: readOnly } = subject.limits;
    setLimits(tx, subject.id, projects.length > 0 || readOnly ? { projects, readOnly } : undefined);
  } else if (action === "passkey_remove") {
    const passkey = findPasskey(tx, subject.credential_id);
    if (passkey) removePasskey(tx, passkey);
  } else if (action === "passkey_reset") {
    for (const passkey of listPasskeys(tx)) removePasskey(tx, passkey);
  }
}
