import { once } from "node:events";
import { createServer } from "node:http";
import { create, toBinary } from "@bufbuild/protobuf";
import test from "ava";
import { GetDiscoveryResponseSchema } from "../../gen/recall/v1/status_service_pb.js";
import { systemClock } from "../../src/platform/clock.js";
import { startSyncServer } from "../claude/sessions.js";
import { connected } from "../people/teams.js";
import { startServer } from "../support/server.js";

async function connectedOwner(t) {
  const server = await startSyncServer(t);
  return { server, laptop: await connected(t, server, [], { RECALL_TOKEN: server.token }) };
}

async function move(t, server) {
  await server.stop();
  return startServer(t, { dir: server.dir, clock: systemClock });
}

test.serial(
  "a server at a new address keeps its device, and an unsent delete is still a delete",
  async (t) => {
    const { server, laptop } = await connectedOwner(t);
    for (const path of ["a.md", "b.md", "machine/m.md"]) laptop.save(path, `${path}\n`);
    await laptop.recall("sync");
    const moved = await move(t, server);
    laptop.remove("b.md");

    t.regex(
      await laptop.machine.recall("connect", moved.url),
      /Already connected .* as laptop, with the admin/,
    );
    t.like(await laptop.recall("sync"), { code: 0, stdout: "deleted   b.md\nacme/kiln: 1 deleted\n" });
    t.is((await moved.root.enrollment.listDevices({})).devices.length, 1);
  },
);

test.serial("a machine that has never synced knows its server too, and takes no other for it", async (t) => {
  const { server, laptop } = await connectedOwner(t);
  const other = await startSyncServer(t);
  const { stdout } = await laptop.machine.run(["connect", other.url], { env: { RECALL_TOKEN: other.token } });
  t.regex(stdout, /^Connected/);
  t.regex(await laptop.machine.recall("connect", (await move(t, server)).url), /^Already connected/);
});

test.serial("an earlier proof of the key, repeated at another address, is not believed", async (t) => {
  const { server, laptop } = await connectedOwner(t);
  const { keyProof } = await server.root.status.getDiscovery({ challenge: Buffer.alloc(32) });
  const answer = toBinary(GetDiscoveryResponseSchema, create(GetDiscoveryResponseSchema, { keyProof }));
  const seen = [];
  const mock = createServer(({ url, headers }, response) => {
    seen.push(`${url.split("/").at(-1)}${headers.signature ? ", signed" : ""}`);
    if (!url.endsWith("GetDiscovery")) response.writeHead(400).end();
    else response.writeHead(200, { "content-type": "application/proto" }).end(answer);
  }).listen(0, "127.0.0.1");
  await once(mock, "listening");
  t.teardown(() => mock.close());

  const { port } = mock.address() as { port: number };
  t.is((await laptop.recall("connect", `http://127.0.0.1:${port}`)).code, 1);
  t.deepEqual([...new Set(seen)], ["GetDiscovery", "Enroll"]);
  t.is((await laptop.recall("sync")).code, 0);
});
