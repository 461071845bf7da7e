// Two directories edit the same notes at once, through a temporary server and the real `recall` command.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { readConfig } from "../src/server/config.js";
import { startServer } from "../src/server/server.js";

const RECALL = fileURLToPath(new URL("../bin/recall.cjs", import.meta.url));
const TOKEN = "demo";

const INDEX = "- [Deploys](deploys.md) — how a release goes out\n";
const NOTE = `---
name: deploys
description: How a release goes out
metadata:
  type: project
  modified: 2027-01-15T08:00:00.000Z
---

Deploy on Tuesdays, from the main branch.
`;

const home = mkdtempSync(join(tmpdir(), "recall-demo-"));
const server = await startServer(
  readConfig({
    RECALL_PORT: "0",
    RECALL_DB_PATH: join(home, "recall.db"),
    RECALL_TOKEN: TOKEN,
    RECALL_LOG_LEVEL: "silent",
  }),
);

function createMachine(name: string) {
  const dir = join(home, name);
  mkdirSync(dir);
  const env = { HOME: home, RECALL_URL: server.url, RECALL_TOKEN: TOKEN, RECALL_SOURCE_ENV: name };
  async function recall(...args: string[]) {
    const target = args[0] === "audit" ? [] : ["--dir", dir, "--project", "acme/app"];
    const { stdout } = await promisify(execFile)(process.execPath, [RECALL, ...args, ...target], { env });
    console.log(`${name}$ recall ${args.join(" ")}\n${stdout}`);
  }
  const read = (file: string) => readFileSync(join(dir, file), "utf8");
  return { recall, read, write: (file: string, text: string) => writeFileSync(join(dir, file), text) };
}

try {
  const [laptop, cloud] = [createMachine("laptop"), createMachine("cloud")];
  laptop.write("MEMORY.md", INDEX);
  laptop.write("deploys.md", NOTE);
  await laptop.recall("sync");
  await cloud.recall("sync");

  console.log("# Both now add a line to MEMORY.md, and edit the same line of deploys.md.\n");
  laptop.write("MEMORY.md", `${INDEX}- [Tests](tests.md) — run them with pnpm\n`);
  laptop.write("deploys.md", NOTE.replace("Tuesdays", "Thursdays").replace("T08", "T09"));
  cloud.write("MEMORY.md", `${INDEX}- [Style](style.md) — no default exports\n`);
  cloud.write(
    "deploys.md",
    `${NOTE.replace("main", "release").replace("T08", "T10")}Run the migrations first.\n`,
  );
  await Promise.all([laptop.recall("sync"), cloud.recall("sync")]);
  await laptop.recall("sync");
  await cloud.recall("sync");

  for (const file of ["MEMORY.md", "deploys.md"]) {
    if (laptop.read(file) !== cloud.read(file)) throw new Error(`the two copies of ${file} differ`);
    console.log(`# ${file}, the same on both:\n${laptop.read(file)}`);
  }
  await laptop.recall("log");
  await laptop.recall("audit", "verify");
} finally {
  await server.stop();
  rmSync(home, { recursive: true });
}
