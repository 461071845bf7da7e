import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { EnrollmentService } from "../../../gen/recall/v1/enrollment_service_pb.js";
import { parseCode } from "../../protocol/ids.js";
import { fingerprint } from "../../signing/keys.js";
import { count, flag, id, type LeafLimits, person, text, time } from "../leaf.js";
import { type CredentialFacts, type Ledger, personOf } from "../ledger.js";
import { must } from "../violation.js";
import { action, type Body, OWNER, type Role, type Stamp } from "./action.js";

const { method: enrollment } = EnrollmentService;

const MANAGERS: Role[] = [...OWNER, "member_admin"];

const scope = z.enum(["sync", "admin", "worker"]);
const limits = z.strictObject({ projects: z.array(text), read_only: flag });

const NO_LIMITS: LeafLimits = { projects: [], read_only: false };

export const device = {
  device_id: id,
  name: id,
  scope,
  public_key: z.base64url().length(43),
  fingerprint: text,
  ephemeral: flag,
  authkey_id: id.nullable(),
};

const newDevice = { ...device, user_code: id.nullable(), limits: limits.optional(), person };

type DeviceSubject = z.output<z.ZodObject<typeof device>> & CredentialFacts;

export function addDevice(ledger: Ledger, subject: DeviceSubject): void {
  const { name, scope, public_key: publicKey, ephemeral, limits, revoked, person } = subject;
  must(subject.fingerprint === fingerprint(publicKey), "the fingerprint is not that of the public key");
  const facts = {
    name,
    scope,
    publicKey,
    ephemeral,
    limits,
    revoked,
    person,
    authkeyId: subject.authkey_id ?? undefined,
  };
  ledger.introduce(ledger.devices, subject.device_id, facts);
}

/** A credential is its maker's, and no member's is a worker's. */
function checkMaker({ person, scope }: { person?: string; scope?: string }, { actor }: Stamp): void {
  must(person === personOf(actor), "the credential is not its maker's");
  must(!person || scope !== "worker", "a member's credential has the worker scope");
}

/** The owner and the host may withdraw anyone's credential, and a member their own. */
function withdrawn<Facts extends CredentialFacts>(credential: Facts, { actor }: Stamp): Facts {
  must([undefined, credential.person].includes(personOf(actor)), "the credential is another person's");
  return credential;
}

const orNone = (limits: object) => (isDeepStrictEqual(limits, NO_LIMITS) ? undefined : limits);
export const askedName = (name: unknown = "") => String(name).trim().normalize("NFC");
const askedCode = (body: Body) => parseCode(String(body.user_code), 2);
const sameIds = (a: string[], b: string[]) => isDeepStrictEqual(a.toSorted(), b.toSorted());

function askedLimits(body: Body): LeafLimits {
  const { projects = [], read_only = false } = (body.limits ?? {}) as Partial<LeafLimits>;
  return { projects, read_only };
}

export const CREDENTIAL_ACTIONS = {
  approve: action({
    by: MANAGERS,
    subject: newDevice,
    route: "POST /v1/devices/approve",
    rpcs: [enrollment.approveEnrollment],
    asks: (body) => ({
      user_code: askedCode(body),
      scope: body.scope ?? "sync",
      limits: orNone(askedLimits(body)),
      ...(body.fingerprint !== undefined && { fingerprint: body.fingerprint }),
    }),
    replay(ledger, subject, stamp) {
      checkMaker(subject, stamp);
      must(
        subject.user_code && !subject.ephemeral && !subject.authkey_id,
        "an approved device has a code, no authkey, and is not ephemeral",
      );
      addDevice(ledger, subject);
    },
  }),

  enroll: action({
    by: ["authkey"],
    subject: newDevice,
    replay(ledger, subject, { actor }) {
      must(
        subject.scope === "sync" && !subject.user_code,
        "an authkey's device has the sync scope and no code",
      );
      must("id" in actor && actor.id === subject.authkey_id, "the device's authkey is not the actor");
      const key = ledger.live(ledger.authkeys, actor.id);
      must(
        key.person === subject.person &&
          key.ephemeral === subject.ephemeral &&
          isDeepStrictEqual(key.limits, subject.limits),
        "the device does not have its authkey's terms",
      );
      addDevice(ledger, subject);
    },
  }),

  deny: action({
    by: MANAGERS,
    subject: { user_code: id, name: id },
    route: "POST /v1/devices/deny",
    rpcs: [enrollment.denyEnrollment],
    asks: (body) => ({ user_code: askedCode(body) }),
  }),

  revoke: action({
    // A device with the sync scope may revoke itself. `replay` refuses it any other device.
    by: [...MANAGERS, "host", "sync"],
    subject: { device_id: id, name: id },
    route: "POST /v1/devices/{device_id}/revoke",
    rpcs: [enrollment.revokeDevice, enrollment.revokeOwnDevice],
    asks: (body, { actor }) => ({ device_id: body.device_id ?? ("id" in actor && actor.id) }),
    replay(ledger, { device_id }, stamp) {
      const { actor } = stamp;
      const isOther = "id" in actor && actor.id !== device_id;
      const revoker = isOther ? (ledger.devices.get(actor.id) ?? ledger.tokens.get(actor.id)) : undefined;
      must(revoker?.scope !== "sync", "the sync scope may revoke no device but itself");
      withdrawn(ledger.live(ledger.devices, device_id), stamp).revoked = true;
    },
  }),

  device_rename: action({
    by: MANAGERS,
    subject: { device_id: id, name: id, former_name: id },
    rpcs: [enrollment.renameDevice],
    asks: (body) => ({ device_id: body.device_id, name: askedName(body.name) }),
    replay(ledger, { device_id, name, former_name }, { actor }) {
      const device = ledger.live(ledger.devices, device_id);
      must(device.person === personOf(actor), "the credential is another person's");
      must(device.name === former_name, `${device_id} had another name`);
      device.name = name;
    },
  }),

  sweep: action({
    by: ["server"],
    subject: { device_id: id, name: id },
    replay(ledger, { device_id }) {
      must(ledger.devices.get(device_id)?.ephemeral, `${device_id} is not an ephemeral device`);
      ledger.end(ledger.devices, device_id);
    },
  }),

  authkey_create: action({
    by: MANAGERS,
    subject: {
      authkey_id: id,
      tag: text,
      ephemeral: flag,
      max_devices: count,
      limits: limits.optional(),
      person,
    },
    route: "POST /v1/authkeys",
    rpcs: [enrollment.createAuthkey],
    asks: (body) => ({
      tag: askedName(body.tag),
      ephemeral: body.ephemeral ?? true,
      max_devices: body.max_devices ?? 25,
      limits: orNone(askedLimits(body)),
    }),
    replay(ledger, { authkey_id, max_devices: maxDevices, ...facts }, stamp) {
      checkMaker(facts, stamp);
      ledger.introduce(ledger.authkeys, authkey_id, { ...facts, maxDevices });
    },
  }),

  authkey_revoke: action({
    by: [...MANAGERS, "host"],
    subject: { authkey_id: id, revoke_devices: flag, revoked_devices: z.array(id) },
    route: "POST /v1/authkeys/{authkey_id}/revoke",
    rpcs: [enrollment.revokeAuthkey],
    asks: (body) => ({ authkey_id: body.authkey_id, revoke_devices: body.revoke_devices ?? false }),
    replay(ledger, { authkey_id, revoke_devices, revoked_devices }, stamp) {
      const key = ledger.authkeys.get(authkey_id);
      must(key, `${authkey_id} was never introduced`);
      must(!key.revoked || revoked_devices.length > 0, `revoking ${authkey_id} again changes nothing`);
      must(
        sameIds(revoked_devices, revoke_devices ? ledger.liveDevicesOf(authkey_id) : []),
        "the revoked devices are not the authkey's live ones",
      );
      withdrawn(key, stamp).revoked = true;
      for (const id of revoked_devices) ledger.live(ledger.devices, id).revoked = true;
    },
  }),

  token_create: action({
    by: MANAGERS,
    subject: { token_id: id, name: id, scope, expires_at: time, limits: limits.optional(), person },
    rpcs: [enrollment.createToken],
    asks: (body) => ({
      name: askedName(body.name),
      scope: body.scope ?? "sync",
      limits: orNone(askedLimits(body)),
    }),
    replay(ledger, { token_id, expires_at: expiresAt, ...facts }, stamp) {
      checkMaker(facts, stamp);
      ledger.introduce(ledger.tokens, token_id, { ...facts, expiresAt });
    },
  }),

  token_revoke: action({
    by: [...MANAGERS, "host"],
    subject: { token_id: id, name: id },
    rpcs: [enrollment.revokeToken],
    asks: (body) => ({ token_id: body.token_id }),
    replay(ledger, { token_id }, stamp) {
      withdrawn(ledger.live(ledger.tokens, token_id), stamp).revoked = true;
    },
  }),

  /** `id` is a device, a token or an authkey; `devices` are the authkey's live devices, which changed with it. */
  limits_set: action({
    by: [...MANAGERS, "host"],
    subject: { id, limits, devices: z.array(id) },
    rpcs: [enrollment.setLimits],
    asks: (body) => ({ id: body.id, limits: askedLimits(body) }),
    replay(ledger, { id, limits, devices }, { actor }) {
      must(sameIds(devices, ledger.liveDevicesOf(id)), "the devices are not the authkey's live ones");
      const table: Map<string, CredentialFacts> =
        [ledger.authkeys, ledger.tokens].find((table) => table.has(id)) ?? ledger.devices;
      const changed = [ledger.live(table, id), ...devices.map((id) => ledger.live(ledger.devices, id))];
      must(
        actor.kind === "host" || changed[0]?.person === personOf(actor),
        "the credential is another person's",
      );
      for (const credential of changed) credential.limits = orNone(limits) && limits;
    },
  }),
};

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
