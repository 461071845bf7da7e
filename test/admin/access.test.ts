import { generateDeviceKey } from "../../src/signing/keys.js";
import { browserTest, PHONE } from "../support/browser.js";
import { noteOf } from "../support/notes.js";
import { addMember } from "../support/people.js";
import { refused } from "../support/refusal.js";

const tokensOf = async (server) => (await server.root.enrollment.listTokens({})).tokens;
const devicesOf = async (server) => (await server.root.enrollment.listDevices({})).devices;
const secretOn = (page) => page.locator("dialog .copyable code").textContent();
const listed = (page, name) =>
  page.getByRole("region", { name }).locator(".row-title strong").allTextContents();

browserTest(
  "limits outlast a look at another scope, and are understood or refused",
  async (t, { server, page, ...tab }) => {
    await noteOf(server.root).push("text");
    const { userCode } = await server.root.enrollment.enroll({
      name: "laptop",
      publicKey: generateDeviceKey().publicKey,
    });
    await tab.signInWithToken(`#/approve/${userCode}`);
    await tab.fill("Only these projects", ",");
    await tab.press("Approve");
    await tab.sees(/names no project.*Nothing was changed/);
    t.deepEqual(await devicesOf(server), []);

    await tab.fill("Only these projects", "'acme/*' other/*");
    await tab.sees("acme/* matches acme/app");
    await tab.sees("other/* matches no project yet");
    await page.getByLabel("Read only").check();
    t.deepEqual(await tab.barriers(), []);
    await page.getByLabel(/^Admin/).check();
    await page.getByLabel("Read only").waitFor({ state: "hidden" });
    await page.getByLabel(/^Sync/).check();
    await tab.press("Approve");
    await tab.sees("Device approved");
    t.like(await devicesOf(server), [{ limits: { projects: ["acme/*", "other/*"], readOnly: true } }]);

    await tab.press("Change the limits of laptop");
    t.is(await page.getByLabel("Only these projects").inputValue(), "acme/*, other/*");
    await tab.fill("Only these projects", "me/notes");
    await tab.confirm("Save");
    await tab.sees("Reads me/notes");
  },
);

browserTest(
  "a new secret stays until it is dismissed, and one whose answer was lost is listed",
  async (t, { server, page, ...tab }) => {
    await tab.signInWithToken("#/tokens");
    await tab.press("New token");
    await tab.fill("Name", "lost");
    await tab.loseAnswer("CreateToken");
    await tab.confirm("Create");
    await tab.sees("its secret was lost on the way");
    await page.locator(".row").getByText("lost").waitFor();
    t.deepEqual(await tab.barriers(), []);

    await tab.fill("Name", "nightly");
    // A new dialog ignores taps for the length of an animation. Stopping it makes the second tap a quick one.
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Animation.setPlaybackRate", { playbackRate: 0 });
    await tab.confirm("Create");
    const done = await page.getByRole("button", { name: "Done" }).boundingBox();
    await page.touchscreen.tap(done.x + 9, done.y + 9);
    await devtools.send("Animation.setPlaybackRate", { playbackRate: 1 });
    for (let times = 0; times < 3; times++) await page.keyboard.press("Escape");
    await tab.visit("#/jobs");
    await tab.heading("Copy your new token");
    await server.client({ token: await secretOn(page) }).sync.listProjects({});
    await tab.confirm("Done");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    t.is((await tokensOf(server)).length, 2);
  },
  { viewport: PHONE },
);

browserTest(
  "a revocation that fails says so, also after Esc or the session's end",
  async (t, { server, page, ...tab }) => {
    await server.root.enrollment.createToken({ name: "nightly", expiresInDays: 9 });
    await tab.signIn("#/tokens");
    await tab.press("Revoke nightly");
    const call = await tab.hold("RevokeToken");
    await tab.confirm("Revoke");
    await call.asked;
    await page.keyboard.press("Escape");
    await server.advance(13 * 3_600_000);
    call.release();
    await tab.sees("Revoke nightly: Your session has ended. Nothing was revoked.");
    await tab.sees("after 12 hours without use");
    t.like(await tokensOf(server), [{ revokedAt: undefined }]);
  },
);

browserTest(
  "devices are searched, name their authkey, and can be revoked after it",
  async (t, { server, page, ...tab }) => {
    const { enrollment } = server.root;
    const { key, authkey } = await enrollment.createAuthkey({
      tag: "cloud",
      expiresInDays: 9,
      maxDevices: 50,
    });
    await server.enroll({ name: "Zoë's laptop" });
    for (let n = 0; n < 30; n++)
      await enrollment.enroll({ name: "box", authkey: key, publicKey: generateDeviceKey().publicKey });
    await enrollment.revokeAuthkey({ authkeyId: authkey.id });

    await tab.signInWithToken("#/devices");
    await tab.sees("Enrolled by the revoked authkey cloud");
    t.deepEqual(await tab.barriers(), []);
    // Three letters alone might be in a random fingerprint too.
    await tab.fill("Search devices", "ZOE'S");
    await page.reload();
    await tab.sees("Zoë's laptop");
    t.deepEqual(await listed(page, "Enrolled"), ["Zoë's laptop"]);

    await tab.follow("Authkeys");
    await tab.sees("30 live devices");
    t.deepEqual(await tab.barriers(), []);
    await tab.press("Revoke the devices of cloud");
    await tab.confirm("Revoke");
    await tab.sees(/^0 live devices/);
    await tab.follow("Devices");
    await tab.sees("Page 1 of 2");
    t.deepEqual(await listed(page, "Enrolled"), ["Zoë's laptop"]);
    t.is((await listed(page, "Revoked")).length, 25);
  },
  { viewport: PHONE },
);

browserTest(
  "a colleague is invited, limited and removed",
  async (t, { server, page, ...tab }) => {
    const ben = await addMember(server, "ben");
    await tab.signInWithToken("#/people");
    await tab.press("Invite someone");
    await tab.fill("Name", "ana");
    await tab.fill("Team notes of these projects", "acme/* web");
    t.deepEqual(await tab.barriers(), []);
    await tab.confirm("Invite");
    const [, invitation] = /^recall connect http\S+ --invite (\S+) && recall init$/.exec(
      await secretOn(page),
    );
    await tab.confirm("Done");
    await tab.sees("Not joined yet");
    const { publicKey } = generateDeviceKey();
    const { membership } = await server.root.enrollment.enroll({ name: "laptop", publicKey, invitation });
    t.deepEqual(membership.grant.team, ["acme/*", "web"]);

    await tab.press("Change the grant of ben");
    await page.getByLabel("Read only").check();
    await tab.confirm("Save");
    await tab.sees("Reads the team notes of acme/*");
    await refused(
      t,
      ben.sync.push({ projectKey: "team:acme/app", filePath: "a.md", content: "" }),
      "read_only",
    );
    t.deepEqual(await tab.barriers(), []);

    await tab.press("Remove ben");
    await tab.confirm("Remove");
    await tab.heading("Removed");
    await refused(t, ben.sync.listProjects({}), "person_removed");
    await tab.follow("1 device");
    await tab.sees("Belongs to ana");
    t.is(await page.locator(".row").count(), 1);
  },
  { viewport: PHONE },
);
