import { ScalarType } from "@bufbuild/protobuf";
import test from "ava";
import fc from "fast-check";
import { AdminService } from "../../gen/recall/v1/admin_service_pb.js";
import { NotAnExport, verifyExport } from "../../src/audit/export-format.js";
import { Violation } from "../../src/audit/violation.js";
import { findClashes, merge } from "../../src/merge/index.js";
import {
  AuditService,
  EnrollmentService,
  JobService,
  StatusService,
  SyncService,
  sha256,
} from "../../src/sdk/index.js";
import { PLAIN_ROUTES } from "../../src/server/http/v1/routes.js";
import { doEverything, exportOf } from "../audit/logs.js";
import { startServer } from "../support/server.js";
import { rounds, SEED } from "../support/soak.js";
import { exportOf as exportFrom, verify } from "./verify.js";

const check = (property, short, long) => fc.assert(property, { seed: SEED, numRuns: rounds(short, long) });

/** Values that are right somewhere, or nearly so, so that a request gets past its first check. */
const LIKELY = [
  ...[
    "",
    "acme/app",
    "acme/*",
    "a.md",
    "plain.md",
    "merge",
    "sync",
    "admin",
    "worker",
    "failed",
    "one\n",
    "BCDF-GHJK",
  ],
  ...["../x", "/x", "C:x", "a\0b", "\ud800", "\uFEFF", "%", '"', "*", "__proto__", "{}", "x".repeat(5000)],
  ...[
    "0",
    "1",
    "-1",
    "1e3",
    "9".repeat(20),
    "2027-01-15T08:00:00Z",
    "275760-09-13T00:00:00Z",
    sha256("one\n"),
  ],
];
const text = fc.oneof({ arbitrary: fc.constantFrom(...LIKELY), weight: 4 }, fc.string({ unit: "binary" }));
const count = fc.oneof(fc.nat(40), fc.constantFrom(1000, 1001, 2 ** 31 - 1, 2 ** 32 - 1));
const bytes = fc.oneof(fc.uint8Array(), fc.uint8Array({ minLength: 32, maxLength: 32 }));

function valuesOf(field, depth) {
  if (field.message) return depth > 2 ? fc.constant({}) : messagesOf(field.message, depth + 1);
  if (field.scalar === ScalarType.STRING) return text;
  if (field.scalar === ScalarType.BOOL) return fc.boolean();
  if (field.scalar === ScalarType.BYTES) return bytes.map((value) => Buffer.from(value).toString("base64"));
  return field.scalar === ScalarType.UINT64 ? fc.oneof(count, fc.constant(`${2n ** 64n - 1n}`)) : count;
}

/** JSON for a message. It asks for no wait, which the test's clock would never end. */
function messagesOf({ fields }, depth = 0) {
  const entries = fields
    .filter(({ name }) => !name.includes("wait"))
    .map((field) => {
      const values = valuesOf(field, depth);
      const fitting = field.fieldKind === "list" ? fc.array(values, { maxLength: 3 }) : values;
      return [field.name, fc.oneof({ arbitrary: fitting, weight: 30 }, fc.jsonValue({ maxDepth: 1 }))];
    });
  return fc.record(Object.fromEntries(entries), { requiredKeys: [] });
}

/** Changes a few places in a text. */
const damage = fc.array(
  fc.tuple(fc.double({ min: 0, max: 1, noNaN: true }), fc.nat(6), fc.string({ maxLength: 4 })),
  {
    minLength: 1,
    maxLength: 3,
  },
);
const damaged = (original, edits) =>
  edits.reduce((now, [where, cut, put]) => {
    const at = Math.floor(where * now.length);
    return now.slice(0, at) + put + now.slice(at + cut);
  }, original);

test.serial("no request to any RPC or route is the server's fault", async (t) => {
  const server = await startServer(t);
  const { admin, worker } = await doEverything(server);
  const rpcs = [SyncService, EnrollmentService, JobService, AuditService, AdminService, StatusService]
    .flatMap(({ methods }) => methods)
    .filter(({ methodKind, name }) => methodKind === "unary" && name !== "RevokeOwnDevice")
    .map((rpc) => ({ rpc, route: `POST /${rpc.parent.typeName}/${rpc.name}` }));
  const callers = fc.constantFrom({ token: server.token }, admin.credential, worker.credential);

  const statuses = new Set();
  for (const { rpc, route } of [...rpcs, ...PLAIN_ROUTES]) {
    const bodies = fc.oneof({ arbitrary: messagesOf(rpc.input), weight: 8 }, fc.uint8Array());
    const property = fc.asyncProperty(bodies, callers, fc.boolean(), async (body, credential, isBinary) => {
      const line = route.replace(/\{\w+\}/, "x%00");
      const headers = isBinary && body instanceof Uint8Array ? { "content-type": "application/proto" } : {};
      const query = new URLSearchParams(
        Object.entries(body).map(([name, value]) => [name, JSON.stringify(value).replaceAll('"', "")]),
      );
      const { status, text } = line.startsWith("GET")
        ? await server.http(`${line}?${query}`, undefined, { credential })
        : await server.http(line, body, { credential, headers });
      statuses.add(status);
      if (status >= 500) throw new Error(`${route} answered ${status}: ${text}`);
    });
    await check(property, 12, 600);
  }
  t.true([200, 400, 403, 404].every((status) => statuses.has(status)));
  t.deepEqual(
    server.logs.filter(({ level }) => level >= 50),
    [],
  );
  await verify(t, server);
});

test.serial("a damaged signature header is refused, or still says the same", async (t) => {
  const server = await startServer(t);
  const { credential } = await server.enroll();
  const body = '{"project_key":"a/b","file_path":"a.md","content":"signed"}';
  const names = fc.constantFrom("signature", "signature-input", "content-digest");
  const statuses = new Set();
  await check(
    fc.asyncProperty(names, damage, async (name, edits) => {
      const headers = server.headersFor(credential, "POST", "/sync", body);
      headers[name] = damaged(headers[name], edits);
      statuses.add((await server.http("POST /sync", body, { credential: null, headers })).status);
    }),
    300,
    20_000,
  );
  t.deepEqual(
    [...statuses].filter((status) => status !== 200),
    [401],
  );
  // What was let in must be a signature that anyone can check.
  await verify(t, server);
});

test.serial("a damaged export or leaf is judged, and never crashes the verifier", async (t) => {
  const server = await startServer(t);
  await doEverything(server);
  const whole = Buffer.concat(await exportFrom(server)).toString();
  const leaves = whole.trimEnd().split("\n").slice(1);
  const verdictOn = (text) =>
    verifyExport([Buffer.from(text)]).then(
      ({ size }) => size,
      (error) =>
        error instanceof Violation || error instanceof NotAnExport ? "refused" : Promise.reject(error),
    );

  await check(
    fc.asyncProperty(damage, async (edits) =>
      [leaves.length, "refused"].includes(await verdictOn(damaged(whole, edits))),
    ),
    60,
    3000,
  );
  // With the tree made to fit, the leaf's own checks are all that is left.
  const forgeries = fc.tuple(
    fc.nat(leaves.length - 1),
    fc.nat(),
    fc.oneof(text, fc.jsonValue({ maxDepth: 1 })),
  );
  await check(
    fc.asyncProperty(forgeries, damage, async ([at, place, value], edits) => {
      const values = [...leaves[at].matchAll(/(?<=":)("(?:[^"\\]|\\.)*"|\w+)/g)];
      const { 0: old, index } = values[place % values.length];
      const swapped =
        leaves[at].slice(0, index) + JSON.stringify(value) + leaves[at].slice(index + old.length);
      for (const leaf of [swapped, damaged(leaves[at], edits)])
        await verdictOn(exportOf(leaves.with(at, leaf)));
    }),
    60,
    5000,
  );
  t.is(await verdictOn(whole), leaves.length);
});

test("damaged notes merge to well-formed text, whose clashes can be found", (t) => {
  const note =
    "---\nname: kiln\ndescription: 'Fire: slowly'\nmetadata:\n  tags: [a, b]\n  modified: 2026-01-02T03:04:05.678Z\n---\n\n" +
    "- [Glaze](glaze.md) — dip twice 😀\r\n```\ncode\n```\n[recall-clash: two versions; x]\na\n[recall-clash: or]\nb\n[recall-clash: end]\n";
  const versions = damage.map((edits) => damaged(note, edits).toWellFormed());
  const property = fc.property(
    fc.option(versions, { nil: undefined }),
    versions,
    versions,
    (base, stored, incoming) => {
      const { content } = merge({ base, stored, incoming });
      return (
        content.isWellFormed() &&
        findClashes(content).every(({ start, end }) => start < end && end <= content.length)
      );
    },
  );
  t.notThrows(() => check(property, 300, 50_000));
});
