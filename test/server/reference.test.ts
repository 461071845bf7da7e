import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { Validator } from "@seriousme/openapi-schema-validator";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { REASONS } from "../../src/protocol/refusal.js";
import { PLAIN_ROUTES } from "../../src/server/http/v1/routes.js";
import { createOperations } from "../../src/server/services/index.js";
import { output, testWith } from "../support/programs.js";
import { startServer, TOKEN } from "../support/server.js";
import { tempDir } from "../support/temp.js";

const reference = readFileSync("docs/api.md", "utf8");
const sectionOf = (page, title) => page.split(/^## /m).find((section) => section.startsWith(`${title}\n`));
const shellBlocks = (page) => [...page.matchAll(/^```sh\n(.*?)^```/gms)].map(([, block]) => block);

function runShell(t, curl, server, script) {
  const env = { PATH: `${dirname(curl)}:/usr/bin:/bin`, RECALL_URL: server.url, RECALL_TOKEN: TOKEN };
  return output("/bin/sh", ["-ec", script], { env, cwd: tempDir(t) });
}

testWith("curl", "the reference's examples print what it says", async (t, curl) => {
  const server = await startServer(t, { clock: systemClock });
  const script = shellBlocks(reference).join("");
  const expected = [...script.matchAll(/^# => (.*)$/gm)].map(([, line]) => line);
  const printed = (await runShell(t, curl, server, script.replace(/^# => .*$/gm, "printf @@@"))).split("@@@");

  t.is(printed.length, expected.length + 1);
  for (const [index, line] of expected.entries()) {
    const parts = line.split("…").map((part) => part.replace(/[^\w\s]/g, "\\$&"));
    t.regex(printed[index].trim(), new RegExp(`^${parts.join(".*")}$`, "s"));
  }
});

testWith("curl", "the server manual's first example sets a note, and adds to it", async (t, curl) => {
  const server = await startServer(t);
  const [block] = shellBlocks(readFileSync("docs/server.md", "utf8"));
  const script = block
    .replaceAll("http://127.0.0.1:8787", server.url)
    .replace("$(recall-server token)", TOKEN);
  t.regex(await runShell(t, curl, server, script), /\}Build: green\nTook 4 min\n/);
});

test("the reference has every reason", (t) => {
  const rows = sectionOf(reference, "Errors").match(/^\| `[^|]*/gm);
  t.deepEqual(rows.join("").match(/\w+/g).sort(), Object.keys(REASONS).sort());
});

test("the reference has every plain route, with its keys", (t) => {
  const keys = (shape = "") => shape.replace(/\.{3}\w+\{(.*?)\}/g, "$1").replace(/\s+/g, " ");
  const rows = sectionOf(reference, "Plain routes").match(/^\| `.*/gm);
  t.deepEqual(
    rows.map((row) =>
      row
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.replace(/[`[]|\].*/g, "").trim()),
    ),
    PLAIN_ROUTES.map(({ route, rpc, request, ok, response }) => [
      route,
      rpc.name,
      keys(request),
      keys(ok ? `ok ${response}` : response),
    ]),
  );
});

test("/openapi.json is valid, needs no credential, and has every unary RPC with its fields", async (t) => {
  const server = await startServer(t);
  const { json } = await server.http("GET /openapi.json", undefined, { credential: null });
  const validator = new Validator();
  t.deepEqual(await validator.validate(json), { valid: true });

  const { "/v1/note": note, ...calls } = validator.resolveRefs().paths;
  t.deepEqual(Object.keys(note), ["parameters", "get", "head", "put", "delete"]);
  const served = createOperations(server.context).filter(
    ({ method }) => method.methodKind === "unary" && method.parent.typeName.startsWith("recall."),
  );
  const keysOf = ({ content }) => Object.keys(content["application/json"].schema.properties);
  const namesOf = ({ fields }) => fields.map(({ name }) => name);
  for (const { method, rule } of served) {
    const { requestBody, responses, security } = calls[`/${method.parent.typeName}/${method.name}`].post;
    t.deepEqual(
      [keysOf(requestBody), keysOf(responses[200])],
      [namesOf(method.input), namesOf(method.output)],
    );
    t.deepEqual(security, rule.open ? [] : undefined);
  }
  t.is(new Set(Object.values(calls).map(({ post }) => post.operationId)).size, served.length);
});
