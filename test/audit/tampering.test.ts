import { createPrivateKey, generateKeyPairSync, sign } from "node:crypto";
import test from "ava";
import { doEverything, exportOf, headOf, linesOf, verify, withServerOnce } from "./logs.js";

const [devices, honest] = await withServerOnce(async (server) => [
  await doEverything(server),
  server.leaves(),
]);

test("the honest log is accepted, and has both versions", async (t) => {
  const { size, signatures } = await verify(exportOf(honest));
  t.deepEqual([size, signatures], [honest.length, honest.filter(({ request }) => request?.signature).length]);
  t.deepEqual(new Set(honest.map(({ v }) => v)), new Set([1, 2]));
});

test("a changed byte in any leaf is caught", async (t) => {
  const text = Buffer.from(exportOf(honest));
  for (let at = text.indexOf("\n") + 1; at < text.length; at += 149) {
    await t.throwsAsync(verify(text.with(at, text[at] ^ 1)), { name: "Violation" }, `byte ${at}`);
  }
});

const REARRANGEMENTS = {
  dropped: (leaves, at) => leaves.toSpliced(at, 1),
  swapped: (leaves, at) => leaves.toSpliced(at, 2, leaves[at + 1], leaves[at]),
  doubled: (leaves, at) => leaves.toSpliced(at, 0, leaves[at - 1]),
};

for (const [how, rearrange] of Object.entries(REARRANGEMENTS)) {
  test(`a ${how} leaf is named, and once renumbered is caught by an earlier checkpoint`, async (t) => {
    const head = headOf(linesOf(honest));
    for (let at = 1; at < honest.length - 1; at += 3) {
      const leaves = rearrange(honest, at);
      t.is((await t.throwsAsync(verify(exportOf(leaves, head)))).seq, at);
      t.is((await t.throwsAsync(verify(exportOf(leaves)))).seq, at);
      const renumbered = leaves.map((leaf, seq) => ({ ...leaf, seq }));
      await t.throwsAsync(verify(exportOf(renumbered), { checkpoints: [head] }), { name: "Violation" });
    }
  });
}

test("a cut-off log passes alone, but not against its header or an earlier checkpoint", async (t) => {
  const [cut, head] = [honest.slice(0, 10), headOf(linesOf(honest.slice(0, 11)))];
  t.is((await verify(exportOf(cut), { checkpoints: [headOf(linesOf(cut.slice(0, 7)))] })).size, 10);
  await t.throwsAsync(verify(exportOf(cut), { checkpoints: [head] }), { message: /cut off.* 10 .* 11/ });
  await t.throwsAsync(verify(exportOf(cut, head)), { message: /cut off/ });
  await t.throwsAsync(verify(exportOf(honest, head)), { message: /^leaf 11: .*beyond/ });
});

const is =
  (action, more = () => true) =>
  (leaf) =>
    leaf.action === action && more(leaf);
const plainPush = is("push", ({ v, request }) => v === 1 && request);
const plainPull = is("pull", ({ v }) => v === 1);
const continued = is("push", ({ request }) => request?.first_seq);
const signedApproval = is("approve", ({ request }) => request);
const find = (matches) => structuredClone(honest.find(matches));
const subject = (changes) => (leaf) => Object.assign(leaf.subject, changes);
const actorOf = ({ id, name }) => ({ kind: "device", id, name, agent: "test" });

/** Signs the leaf's base again after `edit`, as someone who holds `key` could. */
function resign({ request }, key, edit = (base) => base) {
  request.signature_base = edit(request.signature_base);
  request.signature = sign(null, Buffer.from(request.signature_base), key).toString("base64");
}
const asLaptop = (edit) => (leaf) =>
  resign(leaf, createPrivateKey(devices.laptop.credential.privateKey), edit);

test("a signature on /v1/note proves one note, and one text", async (t) => {
  const leaves = await withServerOnce(async (server) => {
    await server.http("PUT /v1/note?project_key=app&file_path=a.md", "signed\n", await server.enroll());
    return server.leaves();
  });
  for (const [changes, reason] of [
    [{ project_key: "other" }, /another note/],
    [{ file_path: "b.md" }, /another note/],
    [{ stored_sha256: "0".repeat(64) }, /another text/],
  ]) {
    const forged = structuredClone(leaves);
    subject(changes)(forged.at(-1));
    await rejects(t, forged, leaves.length - 1, reason);
  }
});

async function rejects(t, leaves, seq, reason) {
  const error = await t.throwsAsync(verify(exportOf(leaves)), { name: "Violation", message: reason });
  t.is(error.seq, seq);
}

// biome-ignore format: a table
for (const [fault, matches, edit, reason] of [
  ["an extra key", is("pull"), subject({ extra: 1 }), /Unrecognized key/],
  ["a missing key", is("push"), (leaf) => delete leaf.subject.merged, /subject\.merged/],
  ["an unknown action", is("start"), (leaf) => (leaf.action = "constructor"), /unknown action/],
  ["an unknown version", is("start"), (leaf) => (leaf.v = 4), /unknown version/],
  ["version 2 passed off as 1", is("restore"), (leaf) => (leaf.v = 1), /canonical form/],
  ["a time that falls", is("restore"), (leaf) => (leaf.at = "2001-01-01T00:00:00.000Z"), /before the previous/],
  ["a fingerprint of another key", is("approve"), subject({ fingerprint: "SHA256:x" }), /fingerprint/],
  ["a push both merged and queued", is("push", (leaf) => leaf.subject.merge_job), subject({ merged: true }), /both/],

  ["a forged signature", plainPush, (leaf) => resign(leaf, generateKeyPairSync("ed25519").privateKey), /not made with/],
  ["a signature in loose base64", plainPush, ({ request }) => (request.signature += "="), /canonical base64/],
  ["a device's leaf with no signature", plainPush, (leaf) => (leaf.request = null), /holds a request/],
  ["a signature credited to another device", plainPush, (leaf) => (leaf.actor = actorOf(devices.admin)), /not made with/],
  ["a pull's signature moved to a push", plainPush, (leaf) => (leaf.request = find(plainPull).request), /GET \/sync/],
  ["an RPC's signature moved to another action", is("restore"), (leaf) => (leaf.request = find(is("project_link")).request), /SyncService\/Push, which cannot/],
  ["a pull's signature moved to another project", plainPull, subject({ project_key: "other" }), /no pull of this/],
  ["another body's digest", plainPush, ({ request }) => (request.body_sha256 = find(plainPull).request.body_sha256), /not the digest/],
  ["a signature under another keyid", plainPush, asLaptop((base) => base.replace('keyid="', 'keyid="x')), /another device/],
  ["a route with a prefix", plainPush, asLaptop((base) => base.replace(": /sync", ": /x/sync")), /cannot have caused/],
  ["too few components", plainPush, asLaptop((base) => base.replace('"@query": ?\n', "").replace(' "@query"', "")), /not cover @query/],
  ["an ambiguous parameter", plainPush, asLaptop((base) => base.replace('nonce="', 'nonce=";')), /two ways/],
  ["a pointer to a call that wrote one leaf", continued, ({ request }) => (request.first_seq = find(plainPush).seq), /does not begin/],
  ["a pointer to another device's call", continued, (leaf) => (leaf.actor = actorOf(devices.admin)), /does not begin/],
  ["a pointer to a call that cannot do this", is("restore"), (leaf) => (leaf.request = find(continued).request), /cannot restore/],

  ["a wider scope than was signed for", signedApproval, subject({ scope: "admin" }), /another scope/],
  ["another code than was signed for", is("deny"), subject({ user_code: "BBBB-BBBB" }), /another user_code/],
  ["other terms than were signed for", is("authkey_create"), subject({ max_devices: 26 }), /another max_devices/],
  ["other limits than were signed for", is("limits_set"), (leaf) => leaf.subject.limits.projects.pop(), /another limits/],
  ["a rewritten body", is("deny"), ({ request }) => (request.body += " "), /not the one that was signed/],
  ["a dropped body", is("deny"), ({ request }) => (request.body = null), /body is missing/],

  ["a sync device that manages", is("deny"), (leaf) => (leaf.actor = actorOf(devices.laptop)), /role sync/],
  ["a worker that pushes", plainPush, (leaf) => (leaf.actor = actorOf(devices.worker)), /role worker/],
  ["a reader that pushes", plainPush, (leaf) => (leaf.actor = actorOf(devices.reader)), /only read/],
  ["a pull beyond its limits", is("pull", ({ actor }) => actor.name === "reader"), subject({ project_key: "x" }), /other projects/],
  ["a device under another name", plainPush, ({ actor }) => (actor.name = "desk"), /another name/],
  ["a device that was never approved", plainPush, ({ actor }) => (actor.id = "dev_x"), /never introduced/],
  ["a device without its authkey's terms", is("enroll"), subject({ ephemeral: false }), /authkey's terms/],
  ["a cascade that spares a device", is("authkey_revoke"), subject({ revoked_devices: [] }), /live ones/],

  ["a claim of an unknown job", is("job_claim"), subject({ job_id: "job_x" }), /never queued/],
  ["a skipped attempt", is("job_claim"), subject({ attempt: 2 }), /attempt 2 follows attempt 0/],
  ["a result for another file", is("job_result"), subject({ file_path: "b.md" }), /something else/],
  ["a failure that writes the file", is("job_result"), subject({ stored_sha256: "0".repeat(64) }), /only a finished/],
  ["a session of no passkey", is("passkey_add", ({ actor }) => actor.credential_id), ({ actor }) => (actor.credential_id = "x"), /not registered/],
]) {
  test(`${fault} is named, though the tree was recomputed`, async (t) => {
    const leaf = find(matches);
    edit(leaf);
    await rejects(t, honest.with(leaf.seq, leaf), leaf.seq, reason);
  });
}

test("a repeated or reordered key, or any other spelling, is named", async (t) => {
  const [first, ...rest] = linesOf(honest);
  for (const spelling of ['"v":1,"v":1,"seq":0', '"seq":0,"v":1', '"v": 1,"seq":0', '"\\u0076":1,"seq":0']) {
    await rejects(t, [first.replace('"v":1,"seq":0', spelling), ...rest], 0, /canonical form/);
  }
});

const by = (kind, action, subject) => ({
  v: 1,
  seq: 0,
  at: "",
  action,
  actor: { kind },
  subject,
  request: null,
});
const again = (matches) => () => [find(matches)];
const named = ({ id, name }) => ({ device_id: id, name });
const openJob = () => {
  const { merge_job, project_key, file_path } = honest.findLast((leaf) => leaf.subject.merge_job).subject;
  return { job_id: merge_job, project_key, file_path };
};
const result = () =>
  by("server", "job_result", { ...openJob(), state: "done", stored_sha256: null, follow_up: null });
const passkeys = () =>
  honest.filter(is("passkey_add")).map(({ subject: { credential_id, name } }) => ({ credential_id, name }));
const removal = (passkey) => ({
  ...by("", "passkey_remove", passkey),
  actor: honest.findLast(is("passkey_add")).actor,
});
const reset = (removed) =>
  by("host", "passkey_reset", { passkeys_removed: removed, expires_at: honest[0].at });
const renaming = (closed) =>
  by("host", "admin_rename", { from: "acme/app", to: "b", rows: 4, jobs_closed: closed, backup: "b.db" });

/** The honest log with more leaves, each in its proper place and time. */
const followedBy = (leaves) => [
  ...honest,
  ...leaves.map((leaf, index) => ({ ...leaf, seq: honest.length + index, at: honest.at(-1).at })),
];

// biome-ignore format: a table
for (const [fault, leaves, reason] of [
  ["a replayed push", again(plainPush), /replay/],
  ["a second leaf for one push", again(is("push", (leaf) => leaf.subject.file_path === "c.md")), /does not begin/],
  ["a revoked device's pull", again(is("pull", ({ actor }) => actor.name === "reader")), /was revoked/],
  ["a revoked token's pull", again(is("pull", ({ actor }) => actor.kind === "token")), /was revoked/],
  ["an enrollment by a revoked authkey", again(is("enroll")), /was revoked/],
  ["a device introduced twice", again(is("approve")), /already introduced/],
  ["a second revocation", () => [by("operator", "revoke", named(devices.reader))], /was revoked/],
  ["a sweep of a lasting device", () => [by("server", "sweep", named(devices.laptop))], /not an ephemeral/],
  ["an idle repeat of an authkey's revocation", () => [by("operator", "authkey_revoke", { ...find(is("authkey_revoke")).subject, revoked_devices: [] })], /changes nothing/],
  ["a result after a result", () => [result(), result()], /already done/],
  ["a result after the file's delete", () => [by("operator", "delete", { ...find(is("delete")).subject, file_path: "b.md" }), result()], /already done/],
  ["a retry of a queued job", () => [by("operator", "job_retry", { job_id: "", kind: "merge", ...openJob() })], /only a failed/],
  ["a rename that leaves a job open", () => [renaming([])], /left open/],
  ["a bootstrap code beside a passkey", again(is("bootstrap_code")), /passkey exists/],
  ["a second first passkey", again(is("passkey_add")), /though one exists/],
  ["the removal of the last passkey", () => passkeys().reverse().map(removal), /last passkey/],
  ["a reset that miscounts", () => [reset(1)], /1 passkeys were removed, of 2/],
]) {
  test(`${fault} is named`, async (t) => {
    const log = followedBy(leaves());
    await rejects(t, log, log.length - 1, reason);
  });
}

test("a job is neither claimed from its holder nor settled by another", async (t) => {
  const [claim, release] = [find(is("job_claim")), find(is("job_release"))];
  const stolen = {
    ...by("server", "job_claim", { ...claim.subject, attempt: 2 }),
    seq: release.seq,
    at: release.at,
  };
  await rejects(t, honest.with(release.seq, stolen), release.seq, /still holds/);
  const servers = { ...by("server", "job_claim", claim.subject), seq: claim.seq, at: claim.at };
  await rejects(t, honest.with(claim.seq, servers), release.seq, /does not hold/);
});

test("the leaves that only an imported log holds are accepted", async (t) => {
  const noFile = (none) => ({ project_key: none, file_path: none });
  const log = followedBy([
    by("operator", "evaluate", {
      evaluation_id: "eval_a",
      job_id: "job_e",
      projects: [],
      contradictions: true,
    }),
    by("server", "job_claim", {
      job_id: "job_e",
      kind: "evaluate",
      attempt: 1,
      lease_expires_at: honest[0].at,
      ...noFile(null),
    }),
    by("server", "job_result", {
      job_id: "job_e",
      ...noFile(""),
      state: "done",
      stored_sha256: null,
      follow_up: null,
    }),
    renaming([openJob().job_id]),
    by("host", "admin_remove", { project_key: "b", rows: 4, jobs_closed: [], backup: "b.db" }),
    by("host", "admin_restore", {
      project_key: "b",
      source: "a.db",
      added: 4,
      overwritten: 0,
      deleted: 0,
      jobs_closed: [],
      backup: "b.db",
    }),
    reset(2),
  ]);
  t.is((await verify(exportOf(log))).size, log.length);
});
