import test from "ava";
import { generateDeviceKey } from "../../src/signing/keys.js";
import { hostOf, isOnDisk } from "../support/host.js";
import { addMember } from "../support/people.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

const TEAM = "team:acme/app";
const PRIVATE = "xylophonist";
const note = (projectKey) => ({ projectKey, filePath: "a.md" });
const write = ({ sync }, key, content) => sync.push({ ...note(key), content, replace: true, session: "s" });
const read = async ({ sync }, key) => (await sync.getFile(note(key))).file.content;

async function setup(t) {
  const server = await startServer(t);
  const host = hostOf(t, server);
  const ana = await addMember(server, "ana");
  for (const key of [TEAM, ana.key("acme/app")]) await write(ana, key, "for everyone\n");
  await write(ana, ana.key("acme/app"), `a ${PRIVATE}\n`);
  await ana.sync.search({ text: PRIVATE });
  const snapshot = (await host.json("backup")).path;
  const restore = (file = snapshot) => server.restart(() => host.succeeds("restore", file));
  return { server, host, ana, snapshot, restore, people: server.root.people };
}

test("erasing a space leaves no byte of it, keeps the team's notes, and outlasts a restore", async (t) => {
  const { server, host, snapshot, restore, people } = await setup(t);
  await host.fails(/still a member/, "erase-space", "ana", "--yes");
  await host.fails(/nobody has that name/, "erase-space", "bo", "--yes");
  await people.removePerson({ name: "ana" });

  t.regex(await host.succeeds("erase-space", "ana", "--dry-run"), /Would erase .* 1 note and 2 versions/);
  t.true(isOnDisk(server, PRIVATE));
  t.like(await host.json("erase-space", "ana", "--yes"), { projects: 1, files: 1, backups: [snapshot] });
  t.false(isOnDisk(server, PRIVATE));
  t.is(await read(server.root, TEAM), "for everyone\n");

  await restore();
  t.false(isOnDisk(server, PRIVATE));
  await refused(t, people.invitePerson({ name: "ana" }), "name_taken");
});

test("a restore undoes no removal, also of someone who joined after the snapshot", async (t) => {
  const { server, ana, restore, people } = await setup(t);
  const bo = await addMember(server, "bo");
  for (const name of ["ana", "bo"]) await people.removePerson({ name });
  for (const _ of ["once", "again"]) {
    await restore();
    for (const member of [ana, bo]) await refused(t, read(member, TEAM), "person_removed");
    await refused(t, read(server.root, ana.key("acme/app")), "project_forbidden");
  }
});

test("a restore widens no grant, and brings no used invitation back", async (t) => {
  const { server, host, ana, restore, people } = await setup(t);
  const { secret } = await people.invitePerson({ name: "bo" });
  const join = (invitation) =>
    server.root.enrollment.enroll({ name: "laptop", publicKey: generateDeviceKey().publicKey, invitation });
  const later = (await host.json("backup")).path;
  await join(secret);
  await people.limitPerson({ name: "ana", grant: { team: ["acme/app"], readOnly: true } });

  for (const snapshot of [undefined, later]) {
    await restore(snapshot);
    await refused(t, write(ana, TEAM, "more\n"), "read_only");
    await refused(t, join(secret), "invitation_invalid");
  }
  await join((await people.invitePerson({ name: "bo" })).secret);
});

test("a project is renamed within a space, and never into or out of one", async (t) => {
  const { host, ana } = await setup(t);
  await host.fails(/member's space/, "admin", "rename", "@ana/acme/app", "mine", "--yes");
  await host.fails(/member's space/, "admin", "rename", TEAM, "@ana/hers", "--yes");
  await host.succeeds("admin", "rename", "@ana/acme/app", "@ana/acme/shop", "--yes");
  t.regex(await read(ana, "@ana/acme/shop"), /xylo/);
});
