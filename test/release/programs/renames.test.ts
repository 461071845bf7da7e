import test from "ava";
import { sha256 } from "../../../src/protocol/sha256.js";
import { createRecallClient } from "../../../src/sdk/index.js";
import { firstRelease } from "./first-release.js";
import { install, projectKey, startTodaysServer } from "./installation.js";

const KILN = "Fire to cone 6.\n";

test("the old client's edit of a renamed note follows it, and the old file goes", async (t) => {
  const server = await startTodaysServer(t);
  const old = await install(t, server, firstRelease().recall, "old");
  const client = createRecallClient({ url: server.url, credential: { token: server.token } });
  t.teardown(() => client.close());
  old.save("kiln.md", KILN);
  await old.recall("sync");

  const rename = { renamedFrom: "kiln.md", filePath: "firing.md", baseSha256: sha256(KILN) };
  await client.sync.push({ projectKey, ...rename, content: `Vent first.\n${KILN}` });
  old.save("kiln.md", `${KILN}Cool slowly.\n`);
  await old.recall("sync");
  t.deepEqual(
    [old.read("kiln.md"), old.read("firing.md")],
    [undefined, `Vent first.\n${KILN}Cool slowly.\n`],
  );
  const { stdout, stderr } = await old.start("audit", "verify").ended;
  t.regex(stdout + stderr, /a newer Recall may know it/);
  await server.check();
});
