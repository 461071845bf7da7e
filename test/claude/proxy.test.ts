import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";
import { cloneOn, withHooks } from "./sessions.js";

/** A server with a private certificate, and a proxy that tunnels to it whatever name it is asked for. */
async function setup(t) {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(tempDir(t), name));
  const flags =
    "-x509 -newkey ed25519 -nodes -days 1 -subj /CN=recall -addext subjectAltName=DNS:recall.test,IP:127.0.0.1";
  execFileSync("openssl", ["req", ...flags.split(" "), "-out", cert, "-keyout", key], { stdio: "ignore" });
  const server = await startServer(t, {
    clock: systemClock,
    env: { RECALL_TLS_CERT: cert, RECALL_TLS_KEY: key },
  });

  const tunnels = [];
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push(request.url);
    const upstream = connect(Number(new URL(server.url).port), "127.0.0.1");
    for (const end of [socket, upstream]) end.on("error", () => {});
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(upstream).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => proxy.close());

  const machine = await withHooks(t, {
    RECALL_URL: "https://recall.test",
    RECALL_TOKEN: server.token,
    HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`,
    NODE_EXTRA_CA_CERTS: cert,
  });
  const kiln = cloneOn(machine);
  kiln.save("glaze.md", "Dip twice.\n");
  return {
    server,
    tunnels,
    kiln,
    pushes: () => server.leaves().filter(({ action }) => action === "push").length,
  };
}

test.serial("a server behind a proxy and a private CA syncs, by hook and by hand", async (t) => {
  const { tunnels, kiln, pushes } = await setup(t);
  t.regex((await kiln.fire("Stop", { NODE_EXTRA_CA_CERTS: "" })).systemMessage, /set NODE_EXTRA_CA_CERTS/);
  t.deepEqual(await kiln.fire("Stop"), {});
  kiln.save("glaze.md", "Dip once.\n");
  t.is((await kiln.recall("sync")).code, 0);
  t.is(pushes(), 2);
  t.deepEqual([...new Set(tunnels)], ["recall.test:443"]);
});

test.serial("NO_PROXY goes round the proxy", async (t) => {
  const { server, tunnels, kiln, pushes } = await setup(t);
  t.deepEqual(await kiln.fire("Stop", { RECALL_URL: server.url, NO_PROXY: "127.0.0.1" }), {});
  t.is(pushes(), 1);
  t.deepEqual(tunnels, []);
});
