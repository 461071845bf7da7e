import test from "ava";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { answerWith, startRelay } from "./relay.js";

test("a proxy is used for other hosts, and never sees what is meant for loopback", async (t) => {
  const server = await startServer(t);
  const proxy = await startRelay(t, server.url, [answerWith(404)]);
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
  process.env.HTTP_PROXY = proxy.url;

  await server.client({ token: server.token }).sync.listProjects({});
  t.deepEqual(proxy.seen, []);

  const remote = server.client(undefined, { url: "http://recall.invalid", allowCleartext: true });
  await refused(t, remote.status.getHealth({}), "bad_response");
  t.like(proxy.seen, [{ host: "recall.invalid" }]);
});
