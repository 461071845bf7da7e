import { pathToFileURL } from "node:url";
import test from "ava";
import { openStream } from "../../support/notes.js";
import { firstRelease } from "./first-release.js";
import { projectKey, startTodaysServer } from "./installation.js";

const old = await import(pathToFileURL(firstRelease().sdk));
const note = { projectKey, filePath: "kiln.md" };

/** The old SDK, enrolled as a device, so that it signs its requests. */
async function setup(t, protocol) {
  const server = await startTodaysServer(t);
  function connect(credential) {
    const client = old.createRecallClient({ url: server.url, credential, protocol });
    t.teardown(() => client.close());
    return client;
  }
  const { enrollment } = connect({ token: server.token });
  const { privateKey, publicKey } = old.generateDeviceKey();
  const { userCode } = await enrollment.enroll({ name: "script", publicKey, agent: "test" });
  const { device } = await enrollment.approveEnrollment({ userCode, scope: "sync" });
  return connect({ deviceId: device.id, privateKey });
}

for (const protocol of ["connect", "grpc"]) {
  test(`the old SDK pushes, merges, deletes and restores over ${protocol}`, async (t) => {
    const { sync } = await setup(t, protocol);
    const { sha256: baseSha256 } = await sync.push({ ...note, content: "Fire.\n" });
    await sync.push({ ...note, baseSha256, content: "Vent.\nFire.\n" });
    const merged = await sync.push({ ...note, baseSha256, content: "Fire.\nCool.\n" });
    t.like(merged, { merged: true, clash: false, sha256: old.sha256("Vent.\nFire.\nCool.\n") });

    const stale = sync.push({ ...note, baseSha256, content: "Late.\n", refuseStale: true });
    t.like(await t.throwsAsync(stale, { instanceOf: old.RecallError }), { reason: "stale_base" });
    t.like(await sync.push({ ...note, baseSha256, deleted: true }), { declined: true });
    t.like(await sync.push({ ...note, baseSha256: merged.sha256, deleted: true }), { deleted: true });

    await sync.restoreFile(note);
    const { files, checkpoint } = await sync.pull({ projectKey });
    t.like(files, [{ filePath: "kiln.md", content: "Vent.\nFire.\nCool.\n" }]);
    t.is(old.openCheckpoint(checkpoint.signedNote, checkpoint.verifierKey).size, Number(checkpoint.treeSize));
  });

  test(`the old SDK watches a project over ${protocol}`, async (t) => {
    const { sync } = await setup(t, protocol);
    const next = openStream(t, (options) => sync.watch({ projectKey }, options));
    t.deepEqual((await next()).files, []);
    await sync.push({ ...note, content: "Fire.\n" });
    t.like((await next()).files, [{ filePath: "kiln.md", content: "Fire.\n" }]);
  });
}
