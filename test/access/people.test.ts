import test from "ava";
import { addMember } from "../support/people.js";
import { startServer } from "../support/server.js";

test("a member writes in their own space and the team's", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana");
  for (const projectKey of [ana.key("acme/app"), "team:acme/app"]) {
    await ana.sync.push({ projectKey, filePath: "a.md", content: "one\n" });
  }
  const keysOf = async ({ sync }) =>
    (await sync.listProjects({})).projects.map(({ projectKey }) => projectKey);
  t.deepEqual(await keysOf(ana), ["@ana/acme/app", "team:acme/app"]);
  t.deepEqual(await keysOf(server.root), ["team:acme/app"]);
});
