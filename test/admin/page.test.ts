import { systemClock } from "../../src/platform/clock.js";
import { sha256 } from "../../src/sdk/index.js";
import { generateDeviceKey } from "../../src/signing/keys.js";
import { failForGood, jobOf, queueJob } from "../jobs/queue.js";
import { browserTest, PHONE } from "../support/browser.js";
import { createMachine } from "../support/cli.js";
import { refused } from "../support/refusal.js";

browserTest(
  "with only a phone, an owner makes a passkey and approves a waiting laptop",
  async (t, { server, page, signIn, sees, fill, press }) => {
    const connect = createMachine(t).start(["connect", server.url, "--name", "laptop"]);
    const [, fingerprint, link] = await connect.printed(/Fingerprint: +(\S+).*\/admin(#\S+)/s);

    await signIn(link);
    await sees(fingerprint);
    await fill("Only these projects", "acme/*, me/notes");
    await press("Approve");
    await sees("Device approved");
    t.regex((await connect.ended).stdout, /Connected to .* as laptop, with the sync scope/);

    const [device] = (await server.root.enrollment.listDevices({})).devices;
    t.deepEqual(device.limits.projects, ["acme/*", "me/notes"]);
    t.is(server.leaves().find(({ action }) => action === "approve").actor.kind, "session");
    t.is(await page.evaluate("document.documentElement.scrollWidth"), PHONE.width);
  },
  { viewport: PHONE, clock: systemClock },
);

browserTest("passkeys are added and removed, but never the last", async (t, { server, page, ...tab }) => {
  await tab.signIn("#/passkeys", "Phone");
  await tab.sees("In use here");
  t.is(await page.getByRole("button", { name: /^Remove/ }).count(), 0);

  await tab.newAuthenticator();
  await tab.press("Add a passkey");
  await tab.fill("Passkey name", "Laptop");
  await tab.confirm("Continue");
  await tab.press("Remove Phone");
  await tab.confirm("Remove");
  await tab.press("Sign in with a passkey");
  await tab.sees("With Laptop");
  t.deepEqual(server.context.store.db.all("SELECT name FROM passkeys"), [{ name: "Laptop" }]);

  await tab.press("Sign out");
  await tab.heading("Sign in");
});

browserTest(
  "the token signs in, a secret is shown once, and revoking asks first",
  async (t, { server, page, ...tab }) => {
    const device = await server.enroll({ name: "laptop" });
    await page.goto(`${server.url}/admin`);
    await tab.fill("Token", "wrong");
    await tab.press("Sign in");
    await tab.sees("not one of this server's tokens");
    await tab.fill("Token", server.token);
    await tab.press("Sign in");
    await tab.sees("recall connect");

    await tab.follow("Devices");
    await tab.press("Revoke laptop");
    await tab.confirm("Cancel");
    await device.sync.listProjects({});
    await tab.press("Revoke laptop");
    await tab.confirm("Revoke");
    await tab.sees("Device revoked");
    await refused(t, device.sync.listProjects({}), "device_revoked");

    await tab.follow("Tokens");
    await tab.press("New token");
    await tab.fill("Name", "nightly");
    await tab.confirm("Create");
    await tab.heading("Copy your new token");
    const token = await page.locator("dialog .copyable code").textContent();
    await server.client({ token }).sync.listProjects({});
    await tab.confirm("Done");
    await tab.press("Revoke nightly");
    t.false((await page.content()).includes(token));
    await tab.confirm("Revoke");
    await tab.sees("Token revoked");
    await refused(t, server.client({ token }).sync.listProjects({}), "unauthenticated");

    await tab.follow("Authkeys");
    await tab.press("New authkey");
    await tab.confirm("Create");
    await tab.heading("Copy your new authkey");
    t.like((await server.root.enrollment.listAuthkeys({})).authkeys, [{ maxDevices: 500, ephemeral: true }]);
  },
);

const MARKUP = `"><img src=x onerror=alert(1)><b id=x>`;

browserTest("markup in any field stays text", async (t, { server, page, ...tab }) => {
  const { enrollment, sync } = server.root;
  const named = (what) => `${what} ${MARKUP}`;
  const note = { projectKey: named("project"), filePath: `${named("file")}.md`, sourceEnv: named("source") };
  for (const side of ["base", "first", "second"]) {
    const baseSha256 = side === "base" ? undefined : sha256(`base ${MARKUP}\n`);
    await sync.push({ ...note, content: `${named(side)}\n`, baseSha256 });
  }
  const limits = { projects: [named("limit")] };
  await server.enroll({ name: named("device"), limits });
  const waiting = { name: named("waiting"), agent: named("agent"), publicKey: generateDeviceKey().publicKey };
  await enrollment.createToken({ name: named("token"), scope: "sync", expiresInDays: 1 });
  await enrollment.createAuthkey({ tag: "tag", expiresInDays: 1, limits });
  const worker = await server.enroll({ scope: "worker" });
  const job = await queueJob(server, `${named("job")}.md`);
  await failForGood(server, worker, named("error"));
  const { userCode } = await enrollment.enroll(waiting);
  await tab.signIn("", named("passkey"));

  const noteLink = `#/notes/${encodeURIComponent(note.projectKey)}/${encodeURIComponent(note.filePath)}`;
  const views = {
    "#/": ["waiting", "agent", "project", "file", "source"],
    "#/notes": ["project"],
    [`#/notes?q=${encodeURIComponent("onerror")}`]: ["file", "first"],
    [`#/notes/${encodeURIComponent(note.projectKey)}`]: ["project", "file", "source"],
    [noteLink]: ["file", "first", "second"],
    [`${noteLink}?view=history`]: ["source", "second"],
    "#/devices": ["device", "limit", "waiting"],
    [`#/approve/${userCode}`]: ["waiting", "agent"],
    "#/authkeys": ["limit"],
    "#/tokens": ["token"],
    "#/passkeys": ["passkey"],
    "#/audit": ["device", "file", "token"],
    "#/jobs": ["job", "error"],
  };
  for (const [view, fields] of Object.entries(views)) {
    await tab.visit(view);
    for (const field of fields) await tab.sees(named(field));
    t.is(await page.locator("main img, #x").count(), 0, view);
  }

  await tab.press("Retry");
  await tab.sees("Job retried");
  t.not((await jobOf(server, job.id)).state, "failed");
});
