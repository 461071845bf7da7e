import test from "ava";
import { DAY_MS } from "../../src/platform/clock.js";
import { noteOf, openStream, projectKey } from "../support/notes.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { createToken, leavesOf } from "./machines.js";

test("a token works for curl, and is credited by its name", async (t) => {
  const server = await startServer(t);
  const { id, credential } = await createToken(server, { name: "nightly" });
  const push = { project_key: projectKey, file_path: "a.md", content: "hi\n" };
  t.is((await server.http("POST /sync", push, { credential })).status, 200);

  t.like(server.leaves().at(-1), { v: 2, action: "push", actor: { kind: "token", id, name: "nightly" } });
  t.is((await server.root.sync.getFile({ projectKey, filePath: "a.md" })).file.sourceEnv, "nightly");
});

test("a token expires on time, and its stream ends with it", async (t) => {
  const server = await startServer(t);
  const script = await createToken(server, { expiresInDays: 1 });
  server.clock.advance(DAY_MS - 1);
  const next = openStream(t, (options) => script.sync.watch({ projectKey }, options));
  await next();
  server.clock.advance(1);

  await refused(t, noteOf(script).push("late\n"), "unauthenticated");
  await noteOf(server.root).push("not for an expired token\n");
  await refused(t, next(), "unauthenticated");
});

test("revoking a token twice keeps the first time and appends one leaf", async (t) => {
  const server = await startServer(t);
  const { id: tokenId } = await createToken(server);
  const first = await server.root.enrollment.revokeToken({ tokenId });
  server.clock.advance(1000);
  t.deepEqual(await server.root.enrollment.revokeToken({ tokenId }), first);
  t.is(leavesOf(server, "token_revoke").length, 1);
  await refused(t, server.root.enrollment.revokeToken({ tokenId: "tok_none" }), "not_found");
});

test("two live tokens cannot read alike", async (t) => {
  const server = await startServer(t);
  const { id: tokenId } = await createToken(server, { name: "deploy" });
  await refused(t, createToken(server, { name: "dep1oy" }), "name_taken");
  await server.root.enrollment.revokeToken({ tokenId });
  await createToken(server, { name: "deploy" });
});

test("only a token with the sync scope can be limited", async (t) => {
  const server = await startServer(t);
  await refused(t, createToken(server, { scope: "worker", limits: { readOnly: true } }), "invalid_argument");
  await refused(
    t,
    createToken(server, { scope: "admin", limits: { projects: ["a/*"] } }),
    "invalid_argument",
  );
});
