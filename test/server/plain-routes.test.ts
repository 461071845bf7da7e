import test from "ava";
import { isoTime } from "../../src/platform/clock.js";
import { sha256 } from "../../src/protocol/sha256.js";
import { startServer } from "../support/server.js";

const exactly = (t, { text }, expected) => t.is(text, JSON.stringify(expected));

test("the memory routes answer in protocol 1's shapes, and write its leaves", async (t) => {
  const server = await startServer(t);
  const at = isoTime(server.clock.now());
  const file = { project_key: "acme/app", file_path: "z.md" };

  const pushed = await server.http("POST /sync", {
    ...file,
    content: "a\n",
    source_env: "laptop",
    base_sha256: null,
    unknown: 1,
  });
  exactly(t, pushed, { ok: true, ...file, deleted: false, merged: false, updated_at: at });
  t.true(
    (await server.http("POST /sync", { ...file, content: "b\n", base_sha256: "F".repeat(64) })).json.merged,
  );
  await server.http("POST /sync", { ...file, file_path: "gone.md", deleted: true, source_env: "cloud" });

  const pulled = await server.http("GET /sync?project_key=acme%2Fapp");
  exactly(t, pulled, {
    project_key: "acme/app",
    files: [
      { file_path: "gone.md", content: null, source_env: "cloud", updated_at: at, deleted: true },
      { file_path: "z.md", content: "a\nb\n", source_env: "", updated_at: at, deleted: false },
    ],
  });
  const { json: checkpoint } = await server.http("GET /v1/audit/checkpoint");
  t.deepEqual(Object.keys(checkpoint), ["tree_size", "root_hash"]);
  t.is(pulled.headers.get("recall-audit-checkpoint"), `${checkpoint.tree_size} ${checkpoint.root_hash}`);

  const seq = checkpoint.tree_size - 3;
  const subject = {
    ...file,
    deleted: false,
    stored_sha256: sha256("a\nb\n"),
    base_sha256: "f".repeat(64),
    merged: true,
    merge_job: null,
  };
  exactly(t, await server.http(`GET /v1/audit/entries?start=${seq}&end=${seq + 1}`), {
    start: seq,
    end: seq + 1,
    tree_size: checkpoint.tree_size,
    entries: [
      JSON.stringify({ v: 1, seq, at, action: "push", actor: { kind: "operator" }, subject, request: null }),
    ],
  });

  exactly(t, await server.http("GET /admin/stats"), {
    projects: [
      { project_key: "acme/app", file_count: 1, deleted_count: 1, sources: ["cloud"], last_updated_at: at },
    ],
    totals: { project_count: 1, file_count: 1, deleted_count: 1 },
    git_commit: "unknown",
  });
  exactly(t, await server.http("GET /health", undefined, { credential: null }), {
    status: "ok",
    git_commit: "unknown",
    started_at: at,
    last_sync_at: at,
    merge: {
      enabled: true,
      claude_cli: { available: null, logged_in: null },
      last_merge_at: at,
      last_merge_error: null,
    },
  });
});

test("a declined delete says so", async (t) => {
  const server = await startServer(t);
  const file = { project_key: "p", file_path: "a.md" };
  await server.http("POST /sync", { ...file, content: "a" });
  t.like((await server.http("POST /sync", { ...file, deleted: true, base_sha256: sha256("b") })).json, {
    deleted: false,
    declined: true,
  });
});

test("discovery lists what is served, with the configured limits", async (t) => {
  const server = await startServer(t, { env: { RECALL_RATE_LIMIT_MAX: "77" } });
  const { json } = await server.http("GET /.well-known/recall", undefined, { credential: null });
  t.deepEqual(Object.keys(json), ["protocol", "server", "min_client", "auth", "capabilities"]);
  t.deepEqual(Object.keys(json.capabilities), [
    "audit",
    "devices",
    "limits",
    "merge_base",
    "merge_queue",
    "scopes",
    "writes",
  ]);
  t.deepEqual(json.capabilities.limits.rate_limit, { max: 77, window_seconds: 60 });
});

test("an unknown path or a wrong method is 404, and an unknown protocol 400", async (t) => {
  const server = await startServer(t);
  for (const route of ["PUT /sync", "GET /sync/", "POST /health", "GET /v1/evaluations"]) {
    t.is((await server.http(route)).status, 404, route);
  }
  t.is(
    (await server.http("GET /admin/stats", undefined, { headers: { "recall-protocol": "2" } })).status,
    400,
  );
});
