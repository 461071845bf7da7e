import type { EnrollmentService } from "../../../../gen/recall/v1/enrollment_service_pb.js";
import { isoTime, SECOND_MS } from "../../../platform/clock.js";
import { newId, parseCode } from "../../../protocol/ids.js";
import { Refusal } from "../../../protocol/refusal.js";
import { fingerprint } from "../../../signing/keys.js";
import {
  type EnrollmentRow,
  findEnrollmentByCode,
  updateEnrollment,
  waitingEnrollments,
} from "../../../store/enrollments.js";
import type { Reader } from "../../../store/sql.js";
import type { Context } from "../../context.js";
import type { Handlers } from "../../operation.js";
import { addDevice, toDevice } from "./devices.js";
import { parseLimits, parseScope } from "./fields.js";

/** The owner's side of enrollment by code. */
export function approvalHandlers({ store, clock }: Context) {
  function toEnrollment({ userCode, name, agent, publicKey, expiresAt }: EnrollmentRow) {
    const expiresIn = Math.max(0, Math.floor((Date.parse(expiresAt) - clock.now()) / SECOND_MS));
    return { userCode, name, agent, fingerprint: fingerprint(publicKey), expiresIn };
  }

  return {
    getEnrollment: ({ userCode }) => ({
      enrollment: toEnrollment(requireWaiting(store.db, userCode, clock.now())),
    }),

    listEnrollments: () => ({
      enrollments: waitingEnrollments(store.db, isoTime(clock.now())).map(toEnrollment),
    }),

    approveEnrollment(request, call) {
      const scope = parseScope(request.scope, ["sync", "admin", "worker"]);
      const limits = parseLimits(request.limits, scope);
      return call.write((tx) => {
        const enrollment = requireWaiting(tx, request.userCode, tx.now);
        const { name, publicKey, agent, userCode } = enrollment;
        if (request.fingerprint !== undefined && request.fingerprint !== fingerprint(publicKey)) {
          throw new Refusal(
            "fingerprint_mismatch",
            "the machine with that code has a different fingerprint; compare both with its screen, or deny the code",
          );
        }
        const device = {
          id: newId("device"),
          name,
          publicKey,
          agent,
          scope,
          limits,
          ephemeral: false,
          createdAt: tx.at,
        };
        tx.record({ action: "approve", subject: addDevice(tx, device, userCode) });
        updateEnrollment(tx, { ...enrollment, deviceId: device.id });
        return { device: toDevice(device) };
      });
    },

    denyEnrollment: (request, call) =>
      call.write((tx) => {
        const enrollment = requireWaiting(tx, request.userCode, tx.now);
        const { userCode, name } = enrollment;
        updateEnrollment(tx, { ...enrollment, denied: true });
        tx.record({ action: "deny", subject: { user_code: userCode, name } });
        return { userCode, name, denied: true };
      }),
  } satisfies Partial<Handlers<typeof EnrollmentService>>;
}

/** One judgement for looking up, approving and denying, so that they never disagree about a code. */
function requireWaiting(db: Reader, typedCode: string, now: number): EnrollmentRow {
  const enrollment = findEnrollmentByCode(db, parseCode(typedCode, 2));
  if (!enrollment)
    throw new Refusal("not_found", "no machine is waiting with that code; check it against its screen");
  if (enrollment.denied || enrollment.deviceId) {
    throw new Refusal("code_decided", `that code was already ${enrollment.denied ? "denied" : "approved"}`);
  }
  if (enrollment.expiresAt <= isoTime(now)) {
    throw new Refusal("code_expired", "that code has expired; run 'recall connect' on the machine again");
  }
  return enrollment;
}
