import { verifyExport } from "../../src/audit/export-format.js";
import { leafHash, MerkleTree } from "../../src/audit/tree.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { generateDeviceKey } from "../../src/signing/keys.js";
import { claim, fail, leaseOf, settle } from "../jobs/queue.js";
import { noteOf, projectKey } from "../support/notes.js";
import { signInOwner } from "../support/passkey.js";
import { startServer } from "../support/server.js";

export function headOf(lines) {
  const tree = new MerkleTree();
  for (const line of lines) tree.append(leafHash(line));
  return { size: tree.size, root: tree.root() };
}

export const linesOf = (leaves) =>
  leaves.map((leaf) => (typeof leaf === "string" ? leaf : JSON.stringify(leaf)));

/** An export in format 1. Without `head`, its tree is recomputed to fit, as a forger would. */
export function exportOf(leaves, head = headOf(linesOf(leaves))) {
  return `${[`${head.size} ${head.root.toString("base64")}`, ...linesOf(leaves)].join("\n")}\n`;
}

export const verify = (text, expected = {}) => verifyExport([Buffer.from(text)], expected);

/** Runs a server outside any test, to make what a whole file of tests then shares. */
export async function withServerOnce(use) {
  const teardowns = [];
  try {
    return await use(await startServer({ teardown: (step) => teardowns.unshift(step) }));
  } finally {
    for (const step of teardowns) await step();
  }
}

async function requestCode(server, name) {
  return (await server.root.enrollment.enroll({ name, publicKey: generateDeviceKey().publicKey })).userCode;
}

/** Has the server log a little of everything, in both versions. */
export async function doEverything(server) {
  const laptop = await server.enroll({ name: "laptop" });
  const admin = await server.enroll({ name: "desk", scope: "admin", protocol: "grpc" });
  const worker = await server.enroll({ name: "worker", scope: "worker" });
  const reader = await server.enroll({ name: "reader", limits: { projects: ["acme/*"], readOnly: true } });
  const plain = (device, route, body) => server.http(route, body, { credential: device.credential });

  await plain(laptop, "POST /sync", { project_key: projectKey, file_path: "plain.md", content: "café\n" });
  await plain(laptop, "GET /sync?project_key=acme%2Fapp");
  await reader.sync.pull({ projectKey });
  const files = ["a.md", "b.md"].map((filePath) => ({ filePath, content: "one\n" }));
  await laptop.sync.batchPush({ projectKey, files });
  await laptop.sync.push({ projectKey, remote: "corp/acme/app", filePath: "c.md", content: "one\n" });
  await noteOf(server.root, "c.md").remove();

  const note = noteOf(laptop, "a.md");
  await note.push("two\n", sha256("one\n"));
  await note.push("zero\n", sha256("one\n"));
  await worker.jobs.releaseJob(leaseOf(await claim(worker)));
  await fail(worker, await claim(worker));
  await server.advance(60_000);
  await settle(worker, await claim(worker), "two and zero\n");
  await laptop.sync.restoreFile(note.ref);
  for (const text of ["left\n", "open\n"]) await noteOf(server.root, "b.md").push(text, sha256("one\n"));

  await admin.enrollment.approveEnrollment({ userCode: await requestCode(server, "phone") });
  await plain(admin, "POST /v1/devices/deny", {
    user_code: (await requestCode(server, "stranger")).toLowerCase(),
  });
  const { key, authkey } = await admin.enrollment.createAuthkey({ tag: "cloud", expiresInDays: 1 });
  await server.root.enrollment.enroll({ name: "x", publicKey: generateDeviceKey().publicKey, authkey: key });
  await admin.enrollment.setLimits({ id: authkey.id, limits: { projects: ["acme/*"] } });
  await plain(admin, `POST /v1/authkeys/${authkey.id}/revoke`, { revoke_devices: true });
  const { token, secret } = await admin.enrollment.createToken({ name: "ci", expiresInDays: 1 });
  await server.client({ token: secret }).sync.pull({ projectKey });
  await admin.enrollment.revokeToken({ tokenId: token.id });
  await reader.enrollment.revokeOwnDevice({});

  const owner = await signInOwner(server);
  await owner.addPasskey("spare");
  return { laptop, admin, worker, reader };
}
