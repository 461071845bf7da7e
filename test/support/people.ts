import { generateDeviceKey } from "../../src/signing/keys.js";

/**
 * Invites a member and enrolls their first device. The result is its client, with `id`, `name` (the device's),
 * `credential` and `person` added, and `key(project)`, which gives a key in their space.
 */
export async function addMember(
  server,
  person,
  { team = ["acme/*"], readOnly = false, device = "laptop" } = {},
) {
  const { secret } = await server.root.people.invitePerson({ name: person, grant: { team, readOnly } });
  const { privateKey, publicKey } = generateDeviceKey();
  const { deviceId } = await server.root.enrollment.enroll({
    name: device,
    publicKey,
    agent: "test",
    invitation: secret,
  });
  const credential = { deviceId, privateKey };
  const key = (project) => `@${person}/${project}`;
  return { ...server.client(credential), id: deviceId, name: device, credential, person, key };
}
