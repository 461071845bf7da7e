import test from "ava";
import { readConfig } from "../../src/server/config.js";
import { startServer } from "../support/server.js";

const origin = "https://app.example.com";
const env = { RECALL_CORS_ORIGINS: `http://localhost:5173, ${origin}` };
const LIST = "/recall.v1.SyncService/ListProjects";

const corsHeaders = ({ headers }) => [...headers.keys()].filter((name) => name.startsWith("access-control-"));
const listed = ({ headers }, name) => headers.get(name).toLowerCase().split(", ");
const preflight = (server, origin, path = LIST) =>
  server.http(`OPTIONS ${path}`, undefined, {
    credential: null,
    headers: { origin, "access-control-request-method": "POST" },
  });

test("no origin is allowed by default", async (t) => {
  const server = await startServer(t);
  const refusal = await preflight(server, origin);
  t.is(refusal.status, 403);
  t.regex(refusal.json.error, /RECALL_CORS_ORIGINS/);
  t.deepEqual(corsHeaders(refusal), []);
  t.deepEqual(corsHeaders(await server.http(`POST ${LIST}`, {}, { headers: { origin } })), []);
});

test("a named origin may send a token and Connect's headers, and never a cookie", async (t) => {
  const server = await startServer(t, { env });
  for (const path of [LIST, "/recall.v1.SyncService/Watch", "/v1/note?project_key=a&file_path=a.md"]) {
    const answer = await preflight(server, origin, path);
    t.is(answer.status, 204);
    t.is(answer.headers.get("access-control-allow-origin"), origin);
    t.false(answer.headers.has("access-control-allow-credentials"));
    t.true(listed(answer, "access-control-allow-methods").includes("put"));
    const allowed = listed(answer, "access-control-allow-headers");
    for (const name of [
      "authorization",
      "content-type",
      "connect-protocol-version",
      "x-grpc-web",
      "if-match",
    ])
      t.true(allowed.includes(name), name);
    t.false(allowed.includes("x-recall-csrf"));
  }
});

test("an origin must match whole", async (t) => {
  const server = await startServer(t, { env });
  for (const other of [
    "http://app.example.com",
    `${origin}:8443`,
    `${origin}.test`,
    "http://localhost",
    "null",
  ]) {
    const answer = await server.http(`POST ${LIST}`, {}, { headers: { origin: other } });
    t.deepEqual(corsHeaders(answer), [], other);
    t.is(answer.headers.get("vary"), "Origin");
    t.is((await preflight(server, other)).status, 403);
  }
});

test("a page can read every refusal, and its preflights do not use up the rate limit", async (t) => {
  const server = await startServer(t, { env: { ...env, RECALL_RATE_LIMIT_MAX: "3" } });
  for (const [route, credential, status] of [
    [`POST ${LIST}`, undefined, 200],
    [`POST ${LIST}`, null, 401],
    ["POST /nowhere", undefined, 404],
    [`POST ${LIST}`, undefined, 429],
  ]) {
    t.is((await preflight(server, origin)).status, 204);
    const answer = await server.http(route, {}, { credential, headers: { origin } });
    t.is(answer.status, status);
    t.is(answer.headers.get("access-control-allow-origin"), origin);
    t.true(listed(answer, "access-control-expose-headers").includes("retry-after"));
  }
});

test("origins are read as a browser would send them, and anything else stops the start", (t) => {
  const read = (RECALL_CORS_ORIGINS) => readConfig({ RECALL_CORS_ORIGINS }).corsOrigins;
  t.deepEqual(read("HTTPS://App.Example.com:443/, http://[::1]:80 chrome-extension://abc,"), [
    origin,
    "http://[::1]",
    "chrome-extension://abc",
  ]);
  for (const bad of [
    "*",
    "https://*.example.com",
    "null",
    "app.example.com",
    "localhost:5173",
    `${origin}/app`,
  ])
    t.throws(() => read(bad), { message: /^RECALL_CORS_ORIGINS must list whole origins/ }, bad);
});
