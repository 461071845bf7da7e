import { once } from "node:events";
import https from "node:https";
import { startCaddy } from "../support/caddy.js";
import { freePort, testWith } from "../support/programs.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

async function startBehindCaddy(t, caddy, env = {}) {
  const server = await startServer(t, { env: { RECALL_TRUSTED_IP_HEADER: "X-Forwarded-For", ...env } });
  const domain = `127.0.0.1:${await freePort()}`;
  const ca = await startCaddy(t, caddy, server, domain);
  return { server, url: `https://${domain}`, ca };
}

for (const protocol of ["connect", "grpc"]) {
  testWith("caddy", `signed calls, streams and refusals on ${protocol} survive Caddy`, async (t, caddy) => {
    const { server, url, ca } = await startBehindCaddy(t, caddy);
    const { sync } = await server.enroll({ name: "laptop", url, ca, protocol });
    const file = { projectKey: "app", filePath: "a.md" };
    const content = "café\n".repeat(200_000);

    const changes = sync.watch(file)[Symbol.asyncIterator]();
    await changes.next();
    await sync.push({ ...file, content });
    t.like((await changes.next()).value.files[0], { content, sourceEnv: "laptop" });
    await refused(t, sync.getFile({ ...file, filePath: "other.md" }), "not_found");

    const stopped = server.stop();
    await refused(t, changes.next(), "shutting_down");
    await stopped;
  });
}

testWith("caddy", "a stream that its caller leaves ends at the server too", async (t, caddy) => {
  const { server, url, ca } = await startBehindCaddy(t, caddy);
  const { sync, close } = await server.enroll({ url, ca });
  await sync.watch({ projectKey: "app" })[Symbol.asyncIterator]().next();
  const logged = new Promise((resolve) => {
    server.context.log.info = resolve;
  });
  close();
  t.like(await logged, { call: "Watch" });
});

testWith("caddy", "the rate limit goes by the client's own address, whatever it claims", async (t, caddy) => {
  const { server, url, ca } = await startBehindCaddy(t, caddy, { RECALL_RATE_LIMIT_MAX: "3" });
  const { credential } = await server.enroll();
  async function pullFrom(localAddress, claimed) {
    const target = `${url}/sync?project_key=a%2Fb%20c`;
    const headers = { ...server.headersFor(credential, "GET", target), "x-forwarded-for": claimed };
    const [response] = await once(https.get(target, { ca, headers, localAddress }), "response");
    return response.resume().statusCode;
  }

  for (const n of [1, 2, 3]) t.is(await pullFrom("127.0.0.2", `192.0.2.${n}`), 200);
  t.is(await pullFrom("127.0.0.2", "192.0.2.4"), 429);
  t.is(await pullFrom("127.0.0.3", "127.0.0.2"), 200);
});
