import test from "ava";
import { DAY_MS } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { generateDeviceKey } from "../../src/signing/keys.js";
import { isOnDisk } from "../support/host.js";
import { addMember } from "../support/people.js";
import { outcomes, refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { askForCode, createToken, enrollWith, leavesOf } from "./machines.js";

const TEAM = "team:acme/app";
const write = ({ sync }, projectKey, filePath = "a.md") =>
  sync.push({ projectKey, filePath, content: "one\n" });
const keysOf = async ({ sync }) => (await sync.listProjects({})).projects.map(({ projectKey }) => projectKey);
const invite = ({ root }, name, ...team) => root.people.invitePerson({ name, grant: { team } });
const limit = ({ root }, name, grant) => root.people.limitPerson({ name, grant });
const join = ({ root }, invitation, { publicKey } = generateDeviceKey()) =>
  root.enrollment.enroll({ name: "laptop", publicKey, invitation });

/** A token, an authkey's device and an approved device, all made by the member alone. */
async function credentialsMadeBy(server, { enrollment }, limits) {
  const { secret } = await enrollment.createToken({ name: "script", expiresInDays: 30, limits });
  const { key } = await enrollment.createAuthkey({ expiresInDays: 30, limits });
  const { userCode, privateKey } = await askForCode(server, "desk");
  const { device } = await enrollment.approveEnrollment({ userCode, limits });
  const desk = server.client({ deviceId: device.id, privateKey });
  return { key, clients: [server.client({ token: secret }), await enrollWith(server, key), desk] };
}

test("a member writes in their own space and the team's, and nowhere else", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana");
  await addMember(server, "bo", { team: ["*"] });
  for (const key of [ana.key("acme/app"), TEAM]) await write(ana, key);
  t.deepEqual(await keysOf(ana), ["@ana/acme/app", TEAM]);
  t.deepEqual(await keysOf(server.root), [TEAM]);

  for (const key of [
    "acme/app",
    "@bo/x",
    "@nobody/x",
    "@ana",
    "@Ana/x",
    " @ana/x",
    "team:other/app",
    "team:",
  ]) {
    await refused(t, write(ana, key), "project_forbidden");
  }
  await refused(t, write(server.root, "@ana/x"), "project_forbidden");
});

test("an invitation works once, for a week, and is kept nowhere", async (t) => {
  const server = await startServer(t);
  const admin = await server.enroll({ scope: "admin" });
  const { secret } = await admin.people.invitePerson({ name: "ana", grant: { team: ["team:acme/*"] } });
  const late = await invite(server, "bo");
  await server.advance(7 * DAY_MS - 1);

  const key = generateDeviceKey();
  // Signed, as by a machine that is connected already.
  const first = await join({ root: admin }, secret, key);
  t.like(first, { scope: "admin", membership: { person: "ana", grant: { team: ["acme/*"] } } });
  t.deepEqual(await join(server, secret, key), first);
  await refused(t, join(server, secret), "invitation_invalid");

  const bodies = server.leaves().map(({ request }) => Buffer.from(request?.body ?? "", "base64"));
  t.false([...bodies, JSON.stringify(server.logs)].join().includes(secret) || isOnDisk(server, secret));

  await server.advance(1);
  t.regex((await refused(t, join(server, late.secret), "invitation_invalid")).message, /expired/);
});

test("of two machines that use one invitation at once, one gets in", async (t) => {
  const server = await startServer(t);
  const { secret } = await invite(server, "ana");
  t.deepEqual(await outcomes([join(server, secret), join(server, secret)]), ["invitation_invalid", "ok"]);
});

test("a name can be invited again only until somebody joins under it", async (t) => {
  const server = await startServer(t);
  const [first, second] = [await invite(server, "ana"), await invite(server, "ana")];
  await refused(t, join(server, first.secret), "invitation_invalid");
  await server.root.people.removePerson({ name: "ana" });
  await refused(t, join(server, second.secret), "invitation_invalid");

  await join(server, (await invite(server, "ana")).secret);
  for (const name of ["ana", "ANA", "аna"]) await refused(t, invite(server, name), "name_taken");
  await server.root.people.removePerson({ name: "ana" });
  await refused(t, invite(server, "ana"), "name_taken");
});

test("a name holds nothing that means something in a key or a command", async (t) => {
  const server = await startServer(t);
  for (const name of ["", "a/b", "a*", "@a", "a b", "-a", "..", "a\u200b", "Owner", "a".repeat(33)]) {
    await refused(t, invite(server, name), "invalid_argument");
  }
  t.is((await invite(server, "Jose\u0301")).person.name, "José");
});

test("keys and folders that have the spelling already keep their meaning", async (t) => {
  const server = await startServer(t);
  for (const key of ["@npm/lib", "team:old/app"]) await write(server.root, key);
  await write(server.root, "corp/app", "Team-Notes/mine.md");
  const limited = await createToken(server, { limits: { projects: ["old/*"] } });

  await refused(t, invite(server, "npm"), "keys_in_use");
  for (const pattern of ["*", "old/*", "corp/app"])
    await refused(t, invite(server, "ana", pattern), "keys_in_use");
  t.deepEqual(leavesOf(server, "person_invite"), []);

  const ana = await addMember(server, "ana");
  await refused(t, limit(server, "ana", { team: ["old/app"] }), "keys_in_use");
  t.deepEqual(await keysOf(server.root), ["@npm/lib", "corp/app", "team:old/app"]);
  t.deepEqual([await keysOf(ana), await keysOf(limited)], [[], []]);

  await write(ana, ana.key("hers/app"), "team-notes/mine.md");
  t.notRegex((await refused(t, limit(server, "ana", { team: ["hers/*"] }), "keys_in_use")).message, /hers/);
  // Notes that were written for the team are in nobody's way.
  await write(ana, TEAM);
  await t.notThrowsAsync(invite(server, "bo", "acme/app"));
});

test("a new path under team-notes/ is refused in a project's own key once it has team notes", async (t) => {
  const server = await startServer(t);
  const [ana, bo] = [await addMember(server, "ana"), await addMember(server, "bo", { team: [] })];
  await write(server.root, "acme/app", "team-notes/early.md");
  await write(server.root, "acme/app");
  await write(ana, TEAM);

  for (const path of ["team-notes/a.md", "TEAM-NOTES/deep/a.md", "team-notes\\a.md"]) {
    await refused(t, write(server.root, "acme/app", path), "team_folder");
    await refused(t, write(ana, ana.key("acme/app"), path), "team_folder");
  }
  const rename = {
    filePath: "team-notes/b.md",
    renamedFrom: "a.md",
    content: "one\n",
    baseSha256: sha256("one\n"),
  };
  await refused(t, server.root.sync.push({ projectKey: "acme/app", ...rename }), "team_folder");

  await write(server.root, "acme/app", "team-notes/early.md");
  await write(server.root, "acme/other", "team-notes/a.md");
  await write(bo, bo.key("acme/app"), "team-notes/a.md");
});

test("a read-only member reads team notes, claims no remote there, and writes their own", async (t) => {
  const server = await startServer(t);
  const bo = await addMember(server, "bo", { readOnly: true });
  await write(server.root, TEAM);
  t.is((await bo.sync.pull({ projectKey: TEAM, remote: "corp/app" })).files.length, 1);
  t.deepEqual(leavesOf(server, "project_link"), []);
  await refused(t, write(bo, TEAM), "read_only");
  await refused(t, bo.sync.restoreFile({ projectKey: TEAM, filePath: "a.md" }), "read_only");
  await write(bo, bo.key("acme/app"));
});

test("nothing that a member makes exceeds their grant, also after it shrinks", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana");
  const { clients } = await credentialsMadeBy(server, ana, { projects: ["*", "@bo/*", "team:*"] });
  await addMember(server, "bo", { team: ["*"] });
  for (const client of clients) {
    for (const key of [TEAM, ana.key("x")]) await write(client, key);
    for (const key of ["x", "@bo/x", "team:other/app"])
      await refused(t, write(client, key), "project_forbidden");
  }

  await limit(server, "ana", { team: ["acme/*"], readOnly: true });
  for (const client of [ana, ...clients]) await refused(t, write(client, TEAM), "read_only");
  await limit(server, "ana", {});
  for (const client of [ana, ...clients]) {
    t.deepEqual(await keysOf(client), ["@ana/x"]);
    t.like(await client.sync.listChanges({}), { membership: { person: "ana", grant: { team: [] } } });
  }

  await refused(t, ana.enrollment.createToken({ name: "w", scope: "worker", expiresInDays: 1 }), "forbidden");
  const { userCode } = await askForCode(server, "w");
  await refused(t, ana.enrollment.approveEnrollment({ userCode, scope: "worker" }), "forbidden");
});

test("a limit names a project, and covers its team notes but no instructions", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana");
  const limits = { projects: ["acme/app", "instructions:*"] };
  const [hers] = (await credentialsMadeBy(server, ana, limits)).clients;
  for (const [client, space] of [
    [hers, "@ana/"],
    [await createToken(server, { limits }), ""],
  ]) {
    for (const key of [TEAM, `${space}acme/app`]) await write(client, key);
    for (const key of ["team:acme/api", `${space}acme/api`])
      await refused(t, write(client, key), "project_forbidden");
    await refused(t, write(client, `${space}instructions:me`), "read_only");
    await client.sync.pull({ projectKey: `${space}instructions:me` });
  }
  await refused(
    t,
    write(await server.enroll({ limits: { projects: ["*"] } }), "instructions:me"),
    "read_only",
  );
  await write(await server.enroll(), "instructions:me");
});

test("each person has their own names, and manages their own credentials", async (t) => {
  const server = await startServer(t);
  const [owners, ownersToken] = [await server.enroll({ name: "laptop" }), await createToken(server)];
  const [ana, bo] = [await addMember(server, "ana"), await addMember(server, "bo")];
  const { token } = await bo.enrollment.createToken({ name: "script", expiresInDays: 1 });
  const { authkey } = await bo.enrollment.createAuthkey({ expiresInDays: 1 });
  const { userCode } = await askForCode(server, "Laptop");
  await refused(t, ana.enrollment.approveEnrollment({ userCode }), "name_taken");
  t.deepEqual((await ana.enrollment.listEnrollments({})).enrollments, []);

  const peopleOf = async ({ enrollment }, request = {}) =>
    (await enrollment.listDevices(request)).devices.map(({ person }) => person);
  t.deepEqual([await peopleOf(ana), await peopleOf(server.root)], [["ana"], [undefined]]);
  t.deepEqual(await peopleOf(server.root, { everyone: true }), ["bo", "ana", undefined]);
  await refused(t, peopleOf(ana, { everyone: true }), "forbidden");
  t.like(await ana.enrollment.listTokens({}), { tokens: { length: 0 } });
  t.like(await ana.enrollment.listAuthkeys({}), { authkeys: { length: 0 } });

  for (const attempt of [
    ...[owners, bo].map(
      ({ id }) =>
        () =>
          ana.enrollment.revokeDevice({ deviceId: id }),
    ),
    ...[ownersToken, token].map(
      ({ id }) =>
        () =>
          ana.enrollment.revokeToken({ tokenId: id }),
    ),
    () => ana.enrollment.revokeAuthkey({ authkeyId: authkey.id }),
    ...[owners, token, authkey].map(
      ({ id }) =>
        () =>
          ana.enrollment.setLimits({ id }),
    ),
    () => server.root.enrollment.setLimits({ id: token.id }),
    ...[ana, server.root].map(
      ({ enrollment }) =>
        () =>
          enrollment.renameDevice({ deviceId: bo.id, name: "mine" }),
    ),
  ]) {
    await refused(t, attempt(), "not_found");
  }
  await bo.enrollment.setLimits({ id: token.id, limits: { readOnly: true } });
  await bo.enrollment.revokeAuthkey({ authkeyId: authkey.id });
  await server.root.enrollment.revokeDevice({ deviceId: bo.id });
  await refused(t, keysOf(bo), "device_revoked");
});

test("two people's laptops are two writers on the plain route", async (t) => {
  const server = await startServer(t);
  for (const person of ["ana", "bo"]) {
    const body = { project_key: TEAM, file_path: "a.md", content: `# Notes\n\n- ${person} was here\n` };
    await server.http("POST /sync", body, await addMember(server, person));
  }
  t.regex((await server.root.sync.getFile({ projectKey: TEAM, filePath: "a.md" })).file.content, /ana.*bo/s);
});

test("notes are not carried between the team and a person, nor to a key beyond the grant", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana");
  await addMember(server, "bo", { team: ["secret/*"] });
  await write(ana, TEAM);
  await refused(t, ana.sync.linkProject({ projectKey: ana.key("x"), carriedFrom: TEAM }), "invalid_argument");

  await server.root.sync.linkProject({ projectKey: "team:secret/app", carriedFrom: TEAM });
  const carryFor = async ({ sync }) =>
    (await sync.listChanges({ projects: [{ projectKey: TEAM }] })).projects[0].carriedTo;
  t.deepEqual([await carryFor(server.root), await carryFor(ana)], ["team:secret/app", undefined]);
});

test("an undo of a member's session reaches what the caller does, in a log that verifies", async (t) => {
  const server = await startServer(t);
  const [ana, bo] = [await addMember(server, "ana"), await addMember(server, "bo", { readOnly: true })];
  const keys = [ana.key("acme/api"), ana.key("acme/app"), TEAM];
  for (const projectKey of keys)
    await ana.sync.push({ projectKey, filePath: "a.md", content: "bad\n", session: "s1" });
  const undoneBy = async ({ sync }) =>
    (await sync.undoSession({ session: "s1" })).diffs.map(({ projectKey }) => projectKey);

  await refused(t, bo.sync.undoSession({ session: "s1", projectKey: TEAM }), "read_only");
  t.deepEqual(await undoneBy(bo), []);
  t.deepEqual(await undoneBy(server.root), [TEAM]);
  t.deepEqual((await undoneBy(ana)).sort(), keys.slice(0, 2));
});

test("a narrower grant ends a stream at once, and a removal ends the rest", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana");
  async function watch(projectKey) {
    const messages = ana.sync.watch({ projectKey })[Symbol.asyncIterator]();
    await messages.next();
    return messages;
  }
  const [team, own] = [await watch(TEAM), await watch(ana.key("x"))];
  await limit(server, "ana", { team: ["other/*"] });
  await refused(t, team.next(), "project_forbidden");
  await server.root.people.removePerson({ name: "ana" });
  await refused(t, own.next(), "person_removed");
});

test("a removed member's machines are told so however late they ask, and their team notes stay", async (t) => {
  const server = await startServer(t);
  const ana = await addMember(server, "ana");
  const { key, clients } = await credentialsMadeBy(server, ana);
  await write(ana, TEAM);
  const { person } = await server.root.people.removePerson({ name: "ana" });
  t.like(person, { deviceCount: 0, removedAt: server.leaves().at(-1).at });
  await server.advance(60 * DAY_MS);

  t.deepEqual((await server.root.people.removePerson({ name: "ana" })).person, person);
  t.is(leavesOf(server, "person_remove").length, 1);
  for (const client of [ana, ...clients]) await refused(t, keysOf(client), "person_removed");
  await refused(t, enrollWith(server, key), "person_removed");
  await refused(t, limit(server, "ana", { team: ["*"] }), "not_found");
  await refused(t, server.root.people.removePerson({ name: "nobody" }), "not_found");
  t.deepEqual(await keysOf(server.root), [TEAM]);
  t.like(await server.root.people.getMembership({}), {
    membership: { person: "", grant: { team: ["acme/*"] } },
  });
});

test("a server with one person says nothing of people, and its leaves do not either", async (t) => {
  const server = await startServer(t);
  const laptop = await server.enroll();
  for (const key of ["@ana/x", TEAM]) await write(laptop, key);
  await write(laptop, "acme/app", "team-notes/a.md");
  for (const call of [laptop.sync.listChanges, laptop.enrollment.getOwnDevice, laptop.people.getMembership]) {
    t.is((await call({})).membership, undefined);
  }
  t.true(server.leaves().every(({ v }) => v < 3));
});
