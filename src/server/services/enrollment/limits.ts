import type { EnrollmentService } from "../../../../gen/recall/v1/enrollment_service_pb.js";
import { Refusal } from "../../../protocol/refusal.js";
import { findAuthkey } from "../../../store/authkeys.js";
import { type CredentialTable, leafLimits, replaceLimits } from "../../../store/credentials.js";
import { findDevice, liveDevicesOf } from "../../../store/devices.js";
import type { Reader } from "../../../store/sql.js";
import { findToken } from "../../../store/tokens.js";
import type { Handlers } from "../../operation.js";
import { parseLimits } from "./fields.js";

export const limitHandlers = {
  setLimits: ({ id, ...request }, call) =>
    call.write((tx) => {
      const { table, scope } = findLive(tx, id);
      const limits = parseLimits(request.limits, scope);
      const devices = table === "authkeys" ? liveDevicesOf(tx, id) : [];
      const changed = [
        replaceLimits(tx, table, id, limits),
        ...devices.map((device) => replaceLimits(tx, "devices", device, limits)),
      ];
      if (changed.includes(true)) {
        const subject = { id, limits: leafLimits(limits) ?? { projects: [], read_only: false }, devices };
        tx.record({ action: "limits_set", subject });
      }
      return {};
    }),
} satisfies Partial<Handlers<typeof EnrollmentService>>;

function findLive(db: Reader, id: string): { table: CredentialTable; scope: string } {
  const [device, token, authkey] = [findDevice(db, id), findToken(db, id), findAuthkey(db, id)];
  if (device && !device.revokedAt) return { table: "devices", scope: device.scope };
  if (token && !token.revokedAt) return { table: "tokens", scope: token.scope };
  if (authkey && !authkey.revokedAt) return { table: "authkeys", scope: "sync" };
  throw new Refusal("not_found", "no live device, authkey or token has that id; list them to see their ids");
}
