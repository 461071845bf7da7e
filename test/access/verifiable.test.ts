import test from "ava";
import { DAY_MS } from "../../src/platform/clock.js";
import { createMachine } from "../support/cli.js";
import { createTestClock } from "../support/clock.js";
import { noteOf } from "../support/notes.js";
import { startServer } from "../support/server.js";
import { askForCode, enrollWith, leavesOf } from "./machines.js";

test("whatever an admin device does to credentials, the log verifies", async (t) => {
  const server = await startServer(t, { clock: createTestClock(Date.now() - 2 * DAY_MS) });
  const { enrollment, credential } = await server.enroll({ scope: "admin", protocol: "grpc" });
  const post = async (path, body) => (await server.http(`POST ${path}`, body, { credential })).json;
  const limits = { projects: ["acme/*"] };

  const { userCode } = await askForCode(server, "one");
  const approved = await post("/v1/devices/approve", { user_code: userCode.toLowerCase(), limits });
  await enrollment.setLimits({ id: approved.id });
  await post(`/v1/devices/${approved.id}/revoke`);
  await enrollment.approveEnrollment({ userCode: (await askForCode(server, "two")).userCode, limits });
  await enrollment.denyEnrollment({ userCode: (await askForCode(server, "three")).userCode });

  const { id: authkeyId, key } = await post("/v1/authkeys", { expires_in_days: 1, tag: " e\u0301 ", limits });
  const [leaving] = [await enrollWith(server, key), await enrollWith(server, key)];
  await leaving.enrollment.revokeOwnDevice({});
  await enrollment.setLimits({ id: authkeyId, limits: { readOnly: true } });
  await post(`/v1/authkeys/${authkeyId}/revoke`);
  await enrollment.revokeAuthkey({ authkeyId, revokeDevices: true });

  const { token, secret } = await enrollment.createToken({ name: "script", expiresInDays: 1, limits });
  await noteOf(server.client({ token: secret })).push("line\n");
  await enrollment.revokeToken({ tokenId: token.id });
  for (let day = 0; day < 2; day++) await server.advance(DAY_MS);
  t.is(leavesOf(server, "sweep").length, 2);

  const owner = createMachine(t, { RECALL_URL: server.url, RECALL_TOKEN: server.token });
  t.regex(await owner.recall("audit", "verify"), /The log is sound/);
});
