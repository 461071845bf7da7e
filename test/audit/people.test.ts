import test from "ava";
import { addMember } from "../support/people.js";
import { exportOf, verify, withServerOnce } from "./logs.js";

// Tokens make most of these leaves, so that a forgery is caught by the ledger, and not sooner by a signature.
const honest = await withServerOnce(async (server) => {
  const { people } = await server.enroll({ scope: "admin" });
  await addMember(server, "bo");
  const { enrollment } = await addMember(server, "ana");
  const { secret } = await enrollment.createToken({ name: "main", scope: "admin", expiresInDays: 1 });
  const ana = server.client({ token: secret });
  const { token } = await ana.enrollment.createToken({ name: "spare", expiresInDays: 1 });
  await ana.enrollment.revokeToken({ tokenId: token.id });
  for (const projectKey of ["@ana/app", "team:acme/app"]) {
    await ana.sync.push({ projectKey, filePath: "a.md", content: "one\n" });
  }
  await people.limitPerson({ name: "ana", grant: { team: ["acme/app"], readOnly: true } });
  await people.removePerson({ name: "ana" });
  return server.leaves();
});

const last = (action) => honest.findLast((leaf) => leaf.action === action);
const changed = (leaf, subject) => ({ ...leaf, subject: { ...leaf.subject, ...subject } });
const replacing = (leaf) => honest.with(leaf.seq, leaf);
const after = (action, leaf) => [
  ...honest.slice(0, last(action).seq + 1),
  { ...leaf, seq: last(action).seq + 1 },
];

test("a log with members is accepted, and every leaf about one is of version 3", async (t) => {
  t.is((await verify(exportOf(honest))).size, honest.length);
  t.deepEqual(new Set(honest.slice(2).map(({ v }) => v)), new Set([3]));
});

const push = last("push");
const bosDevice = honest.find(({ action }) => action === "person_join").subject.device_id;
const FORGERIES = [
  ["a write in another's space", replacing(changed(push, { project_key: "@bo/app" })), /another person's/],
  [
    "a member's write to the owner's key",
    replacing(changed(push, { project_key: "app" })),
    /another person's/,
  ],
  [
    "the root token's write in a space",
    replacing({ ...changed(push, { project_key: "@ana/app" }), v: 1, actor: { kind: "operator" } }),
    /another person's/,
  ],
  ["a write beyond the grant", replacing(changed(push, { project_key: "team:other" })), /other team notes/],
  ["a write after the grant shrank", after("person_limit", push), /only to read/],
  ["a write after the removal", after("person_remove", push), /was revoked/],
  [
    "a member's token for the owner",
    replacing(changed(last("token_create"), { person: undefined })),
    /maker's/,
  ],
  ["a member's worker", replacing(changed(last("token_create"), { scope: "worker" })), /worker scope/],
  [
    "a member's revocation of another's device",
    replacing({
      ...last("token_revoke"),
      action: "revoke",
      subject: { device_id: bosDevice, name: "laptop" },
    }),
    /another person's/,
  ],
  ["a member's invitation", after("push", { ...last("person_invite"), actor: push.actor }), /member_admin/],
  ["a second invitation", after("push", last("person_invite")), /joined already/],
  [
    "a second use of an invitation",
    after("push", changed(last("person_join"), { device_id: "dev_x" })),
    /twice/,
  ],
  [
    "another grant than was signed for",
    replacing(changed(last("person_limit"), { team: ["*"] })),
    /another team/,
  ],
];

for (const [what, leaves, message] of FORGERIES) {
  test(`the verifier refuses ${what}`, (t) => t.throwsAsync(verify(exportOf(leaves)), { message }));
}
