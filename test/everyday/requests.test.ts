import { join } from "node:path";
import test from "ava";
import { write } from "../claude/checkouts.js";
import { cloneOn, startSyncServer, twoClones } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";
import { requestsOf } from "../support/metrics.js";

const PROJECTS = 12;

test.serial(
  "a session start with nothing new is one request for all of its folders, and no leaf",
  async (t) => {
    const env = { RECALL_GLOBAL_NAME: "me", RECALL_SOURCE_ENV: "laptop" };
    const { server, a } = await twoClones(
      t,
      { "n.md": "1\n", "global/g.md": "2\n", "machine/m.md": "3\n" },
      env,
    );
    await a.machine.recall("init");
    await a.fire("SessionStart");
    const [leaves, requests] = [server.leaves().length, await requestsOf(server)];
    await a.fire("SessionStart");
    t.deepEqual([server.leaves().length - leaves, (await requestsOf(server)) - requests], [0, 1]);
  },
);

test.serial("many projects are synced and watched with a few requests, and one stream", async (t) => {
  const server = await startSyncServer(t);
  const machine = createMachine(t, { ...server.env, RECALL_GLOBAL_NAME: "me" });
  const clones = [];
  for (let number = 0; number < PROJECTS; number++) {
    clones.push(cloneOn(machine, `p${number}`, `git@git.example:acme/p${number}.git`));
    clones[number].save("n.md", `${number}\n`);
  }
  write(join(machine.home, ".claude.json"), {
    projects: Object.fromEntries(clones.map(({ root }) => [root, {}])),
  });
  await machine.recall("sync", "--all", "--yes");
  t.is(await requestsOf(server), 2 + PROJECTS, "a new token is asked about once");
  await server.root.sync.push({ projectKey: "global:me", filePath: "g.md", content: "for all\n" });

  let requests = await requestsOf(server);
  await machine.recall("sync", "--all", "--yes");
  t.true(clones.every((clone) => clone.has("global/g.md")));
  t.is((await requestsOf(server)) - requests, 2);

  requests = await requestsOf(server);
  const watching = machine.start(["watch", "--all", "--yes"]);
  await watching.printed(new RegExp(`(Watching.*){${PROJECTS}}`, "s"));
  await server.root.sync.push({ projectKey: "acme/p7", filePath: "new.md", content: "new\n" });
  await watching.printed(/acme\/p7 +received +new.md/);
  t.true((await requestsOf(server)) - requests < PROJECTS / 2);
});
