import { encodeEnvelope } from "@connectrpc/connect/protocol";
import test from "ava";
import { askForCode } from "../access/machines.js";
import { noteOf, projectKey as project_key } from "../support/notes.js";
import { startServer } from "../support/server.js";

const SYNC = "/recall.v1.SyncService";
const TOKEN = "POST /recall.v1.EnrollmentService/CreateToken";
const days = { expires_in_days: 1 };
const push = { project_key, file_path: "note.md", content: "new\n" };
const asQuery = (message) => `encoding=json&message=${encodeURIComponent(JSON.stringify(message))}`;

test("a request that would do or grant more than it meant to is a 400 that names the key", async (t) => {
  const server = await startServer(t);
  const { updatedAt: at } = await noteOf(server.root).push("old\n");
  const { userCode: user_code } = await askForCode(server);
  const leaves = server.leaves().length;

  for (const [route, body, named] of [
    [`POST ${SYNC}/RestoreProject`, { project_key, at, dryrun: true }, "dryrun"],
    [`POST ${SYNC}/RestoreProject`, { project_key, at, dry_run: "true" }, "dry_run"],
    [`POST ${SYNC}/RestoreProject`, { project_key, at, dry_run: true, dryRun: false }, "dry_run"],
    [`POST ${SYNC}/RestoreProject`, '{"dry_run": true, "dry_run": false}', "dry_run"],
    [`POST ${SYNC}/RestoreProject?dry_run=true`, { project_key, at }, "dry_run"],
    [
      `POST ${SYNC}/BatchPush`,
      { project_key, files: [{ file_path: "a.md", content: "", apend: true }] },
      "apend",
    ],
    [`GET ${SYNC}/Search?${asQuery({ text: "old", project: "a" })}`, undefined, "project"],
    [`GET ${SYNC}/Search?${asQuery({ text: "old" })}&project_key=a`, undefined, "project_key"],
    [TOKEN, { name: "a", ...days, limits: { project: ["a/*"], readonly: true } }, "project"],
    [TOKEN, { name: "a", ...days, limits: { projects: "a/*" } }, "projects"],
    [TOKEN, { name: "a", ...days, read_only: true }, "read_only"],
    [TOKEN, { name: "a", ...days, scope: "read" }, "scope"],

    ["POST /v1/authkeys", { ...days, limits: { project: ["a/*"] } }, "project"],
    ["POST /v1/authkeys", { ...days, limits: { readOnly: true } }, "readOnly"],
    ["POST /v1/authkeys", { ...days, limits: ["a/*"] }, "projects"],
    ["POST /v1/authkeys", { ...days, devices: 1 }, "devices"],
    ["POST /v1/authkeys?max_devices=1", days, "max_devices"],
    ["POST /v1/devices/approve", { user_code, limits: { repos: ["a/*"] } }, "repos"],
    ["POST /v1/devices/approve", { user_code, limit: { read_only: true } }, "limit"],
    ["POST /v1/devices/approve", { user_code, readonly: true }, "readonly"],
    ["POST /v1/devices/enroll", { name: "a", limits: { read_only: true } }, "limits"],
    ["POST /sync", { ...push, replace: true }, "replace"],
    ["POST /sync", { ...push, append: true }, "append"],
    ["POST /sync", { ...push, refuse_stale: true }, "refuse_stale"],
    ["POST /sync", { ...push, baseSha256: "0".repeat(64) }, "baseSha256"],
    ["POST /sync?dry_run=1", push, "dry_run"],
  ]) {
    const { status, json } = await server.http(route, body);
    t.is(status, 400, `${route} ${named}`);
    t.regex(json.error ?? json.message, new RegExp(`\\b${named}\\b`));
  }
  t.is(server.leaves().length, leaves);
});

test("streams and gRPC in JSON refuse an unknown field too", async (t) => {
  const server = await startServer(t);
  const body = encodeEnvelope(0, Buffer.from(JSON.stringify({ project_key, curser: "5" })));
  for (const type of ["application/connect+json", "application/grpc-web+json"]) {
    const { text } = await server.http(`POST ${SYNC}/Watch`, body, { headers: { "content-type": type } });
    t.regex(text, /invalid_argument|grpc-status: 3/);
    t.regex(text, /curser/);
  }
});

test("a refusal does not repeat a long key", async (t) => {
  const server = await startServer(t);
  for (const route of [TOKEN, "POST /v1/authkeys"]) {
    const { status, text } = await server.http(route, { ["k".repeat(8000)]: 1 });
    t.deepEqual([status, text.length < 2000], [400, true]);
  }
});

test("plain routes ignore what protocol 1's clients add, and RPCs take either spelling", async (t) => {
  const server = await startServer(t);
  const { userCode: user_code } = await askForCode(server);
  for (const [route, body] of [
    ["POST /sync?client=2", { ...push, client_version: "2", replace: false, append: null }],
    [`GET /sync?project_key=${project_key}&client=2`],
    ["POST /v1/devices/approve", { user_code, note: "from the future" }],
    [`POST ${SYNC}/GetFile`, { projectKey: project_key, file_path: "note.md" }],
    [`GET ${SYNC}/ListProjects?${asQuery({})}&connect=v1&_=1`],
  ]) {
    t.is((await server.http(route, body)).status, 200, route);
  }
});
