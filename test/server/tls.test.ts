import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import tls from "node:tls";
import { HOUR_MS } from "../../src/platform/clock.js";
import { generateDeviceKey } from "../../src/signing/keys.js";
import { connect, listenWith } from "../support/listener.js";
import { output, testWith } from "../support/programs.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

async function startTlsServer(t, openssl) {
  const dir = tempDir(t);
  const [cert, key] = [join(dir, "cert.pem"), join(dir, "key.pem")];
  async function issue() {
    const request = "req -x509 -newkey ed25519 -nodes -subj /CN=recall -addext subjectAltName=IP:127.0.0.1";
    await output(openssl, [...request.split(" "), "-out", cert, "-keyout", key]);
    return readFileSync(cert, "utf8");
  }
  const ca = await issue();
  const server = await startServer(t, { env: { RECALL_TLS_CERT: cert, RECALL_TLS_KEY: key } });
  return { server, ca, issue, key };
}

async function handshake({ url }, ca, ALPNProtocols) {
  const socket = tls.connect({ host: "127.0.0.1", port: new URL(url).port, ca, ALPNProtocols });
  await once(socket, "secureConnect");
  const agreed = { protocol: socket.alpnProtocol, serial: socket.getPeerCertificate().serialNumber };
  socket.destroy();
  return agreed;
}

testWith(
  "openssl",
  "TLS offers HTTP/2 and HTTP/1.1 by ALPN, and signatures hold on both",
  async (t, openssl) => {
    const { server, ca } = await startTlsServer(t, openssl);
    t.is((await handshake(server, ca, ["h2", "http/1.1"])).protocol, "h2");
    t.is((await handshake(server, ca, ["http/1.1"])).protocol, "http/1.1");

    const { enrollment } = server.client({ token: server.token }, { ca });
    const { privateKey, publicKey } = generateDeviceKey();
    const { userCode } = await enrollment.enroll({ name: "laptop", publicKey });
    const { device } = await enrollment.approveEnrollment({ userCode, scope: "sync" });
    for (const protocol of ["connect", "grpc"]) {
      const { sync } = server.client({ deviceId: device.id, privateKey }, { ca, protocol });
      const file = { projectKey: "app", filePath: `${protocol}.md` };
      await sync.push({ ...file, content: protocol });
      t.like((await sync.getFile(file)).file, { content: protocol, sourceEnv: "laptop" });
    }
  },
);

testWith(
  "openssl",
  "a renewed certificate is served within the hour, and a bad one never",
  async (t, openssl) => {
    const { server, issue, key } = await startTlsServer(t, openssl);
    const renewed = await issue();
    const { serialNumber } = new X509Certificate(renewed);
    await server.advance(HOUR_MS);
    t.is((await handshake(server, renewed)).serial, serialNumber);

    writeFileSync(key, "half written");
    await server.advance(HOUR_MS);
    t.is((await handshake(server, renewed)).serial, serialNumber);
    t.truthy(server.logs.find(({ task }) => task === "reload the certificate"));
  },
);

testWith("openssl", "a connection that never shakes hands is closed", async (t, openssl) => {
  const { server } = await startTlsServer(t, openssl);
  const listener = await listenWith(t, server, { headersMs: 50 });
  t.is(await connect(t, listener).closed, "");
});
