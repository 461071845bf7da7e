import { Health } from "../../gen/health/v1/health_pb.js";
import { AdminService } from "../../gen/recall/v1/admin_service_pb.js";
import { createOperations } from "../../src/server/services/index.js";
import { generateDeviceKey } from "../../src/signing/keys.js";

/** A machine that has asked for a code. */
export async function askForCode(server, name = "laptop", callOptions = {}) {
  const { enrollment } = server.client(undefined);
  const key = generateDeviceKey();
  const { enrollmentId, userCode } = await enrollment.enroll({ name, publicKey: key.publicKey }, callOptions);
  return { ...key, userCode, poll: () => enrollment.pollEnrollment({ enrollmentId }) };
}

/** The client of a machine that has enrolled with an authkey, with `id` and `name` added. */
export async function enrollWith(server, authkey) {
  const { privateKey, publicKey } = generateDeviceKey();
  const { deviceId, name } = await server.root.enrollment.enroll({ name: "cloud", publicKey, authkey });
  return { ...server.client({ deviceId, privateKey }), id: deviceId, name };
}

/** An authkey, with its secret as `key`. */
export async function createAuthkey(server, request = {}) {
  const { authkey, key } = await server.root.enrollment.createAuthkey({ expiresInDays: 30, ...request });
  return { ...authkey, key };
}

/** The client of a named token, with `id` and `credential` added. */
export async function createToken(server, request = {}) {
  const { token, secret } = await server.root.enrollment.createToken({
    name: "script",
    expiresInDays: 30,
    ...request,
  });
  return { ...server.client({ token: secret }), id: token.id, credential: { token: secret } };
}

export const leavesOf = (server, ...actions) =>
  server.leaves().filter(({ action }) => actions.includes(action));

export async function findDevice(server, id) {
  return (await server.root.enrollment.listDevices({})).devices.find((device) => device.id === id);
}

/** Every RPC that the server answers. */
export const methodsOf = (server) => createOperations(server.context).map(({ method }) => method);

/** An RPC's name, with its service's where it would be unclear without. */
export function nameOf({ parent, name }) {
  if (parent === Health) return `Health.${name}`;
  return parent === AdminService && name === "ListSessions" ? `Admin.${name}` : name;
}
