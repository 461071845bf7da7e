import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import test from "ava";
import { systemClock } from "../../src/platform/clock.js";
import { output } from "../support/programs.js";
import { startServer } from "../support/server.js";
import { runExamples } from "./examples.js";
import { packageWithTypes, programIn, promisedBy, typeErrors } from "./programs.js";

const PAGES = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith(".md") && programIn(page) !== "",
);

for (const page of ["docs/sdk.md", "docs/clients.md"]) {
  test(`the examples of ${page} run, print what their comments say, and leave nothing open`, async (t) => {
    const server = await startServer(t, { clock: systemClock });
    const program = programIn(page);
    const env = { RECALL_URL: server.url, RECALL_TOKEN: server.token };
    const printed = await output(process.execPath, ["--input-type=module", "--eval", program], { env });
    t.not(printed, "");
    t.is(printed, promisedBy(program));
  });
}

test("the programs in examples/ run", (t) => runExamples(t, "examples"));

const MISTAKES = `
import { createRecallClient, RecallError, type Scope } from "recall-sync";
import { FileSchema } from "recall-sync/gen/recall/v1/file_pb.js";
import { SyncService } from "recall-sync/gen/recall/v1/sync_service_pb";

const recall = createRecallClient({ url: "" });
export const scope: Scope = (await recall.enrollment.getOwnDevice({})).scope;
export const names: string[] = [FileSchema.typeName, SyncService.typeName];
const { results } = await recall.sync.batchPush({});
// @ts-expect-error
await recall.enrollment.createToken({ name: "a", scope: "Admin" });
// @ts-expect-error
await recall.enrollment.approveEnrollment({ scope: "read" });
// @ts-expect-error
await recall.enrollment.createToken({ limits: { readonly: true } });
// @ts-expect-error
results[0].error?.reason === "stale";
// @ts-expect-error
new RecallError("timeout", "").reason === "stale";
// @ts-expect-error
await recall.project("a").update("a.md", () => {});
`;

test("every example compiles strictly, a browser's without Node's types, and a wrong scope or reason does not", async (t) => {
  const dir = await packageWithTypes(t);
  cpSync("examples", dir, { recursive: true });
  writeFileSync(join(dir, "mistakes.ts"), MISTAKES);
  for (const page of PAGES) writeFileSync(join(dir, `${basename(page)}.ts`), programIn(page));
  const forNode = readdirSync(dir).filter((name) => /\.[jt]s$/.test(name) && name !== "browser.md.ts");

  t.true(forNode.includes("sdk.md.ts") && forNode.includes("worker.js"));
  t.is(await typeErrors(dir, ["--types", "node", "--checkJs", ...forNode]), "");
  t.is(await typeErrors(dir, ["--types", "", "browser.md.ts"]), "");
});
