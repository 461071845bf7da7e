import test from "ava";
import { createToken } from "../access/machines.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

async function setup(t, projectKey = "platform/api") {
  const server = await startServer(t);
  const { sync } = server.root;
  const push = (remoteHost, remote = projectKey) =>
    sync.push({ projectKey, filePath: "a.md", content: "A.\n", remote, remoteHost });
  return { server, sync, push, projectKey };
}

test("the first host to be named claims a path, and a caller that names none may be on it", async (t) => {
  const { sync, push, projectKey } = await setup(t);
  await push("");
  await sync.pull({ projectKey, remote: projectKey, remoteHost: "git.client.test", dryRun: true });
  await push("git.employer.test");
  const { message } = await refused(t, push("git.client.test"), "remote_mismatch");
  t.regex(message, /git.employer.test\/platform\/api/);
  await push("");

  const linked = await sync.linkProject({ projectKey, remote: projectKey, remoteHost: "git.client.test" });
  t.deepEqual(linked.remotes, [projectKey]);
  await Promise.all([push("git.client.test"), push("git.employer.test")]);
  await refused(t, push("git.third.test"), "remote_mismatch");
});

test("Bitbucket Server's two paths are one repository, and two groups called scm are not", async (t) => {
  const { push } = await setup(t);
  await push("", "one/scm/platform/api");
  await refused(t, push("git.corp.test", "two/scm/platform/api"), "remote_mismatch");
  await push("git.corp.test");
  await refused(t, push("git.client.test"), "remote_mismatch");
});

test("a key that was claimed in an older spelling of Azure DevOps opens to that organization alone", async (t) => {
  const { push } = await setup(t);
  await push("");
  await push("dev.azure.com", "corp/platform/api");
  await push("", "v3/corp/platform/api");
  await refused(t, push("dev.azure.com", "rival/platform/api"), "remote_mismatch");
  await refused(t, push("github.com"), "remote_mismatch");
});

test("a carry is told with a project's changes until it is ended, and needs both keys", async (t) => {
  const { server, sync, push, projectKey } = await setup(t);
  const told = async () => (await sync.listChanges({ projects: [{ projectKey }] })).projects[0].carriedTo;
  await push("");
  const carry = { projectKey: "mine/api", carriedFrom: projectKey };
  const limits = { projects: ["mine/*"] };
  const { credential } = await createToken(server, { name: "mine", limits });
  await refused(t, server.client(credential).sync.linkProject(carry), "project_forbidden");
  t.is(await told(), undefined);

  await sync.linkProject(carry);
  t.is(await told(), "mine/api");
  await sync.linkProject({ projectKey, carriedFrom: projectKey });
  t.is(await told(), undefined);
});
