import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import test from "ava";

const LEAVES = ["platform", "protocol", "signing", "audit", "merge"];

/** What each folder of src/ may import, besides itself, gen/ and packages. */
const ALLOWED = {
  platform: [],
  protocol: [],
  signing: [],
  audit: ["platform", "protocol", "signing"],
  merge: [],
  store: LEAVES,
  notes: [...LEAVES, "store"],
  server: [...LEAVES, "store", "notes"],
  sdk: LEAVES,
  sync: [...LEAVES, "sdk"],
  client: [...LEAVES, "sdk", "sync"],
  claude: [...LEAVES, "sdk", "sync", "client"],
  worker: [...LEAVES, "sdk"],
  admin: LEAVES,
  cli: [...LEAVES, "sdk", "sync", "client", "claude", "worker"],
};

const isHostCommand = (file) => file === "cli/recall-server.ts" || file.startsWith("cli/host/");

const imports = readdirSync("src", { recursive: true })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(join("src", file), "utf8").matchAll(/(?:from |import\(|import )"([^"]+)"/g)].map(
      ([, name]) => ({
        file: file.replaceAll(sep, "/"),
        target: name.startsWith(".")
          ? `./${relative("src", join("src", dirname(file), name)).replaceAll(sep, "/")}`
          : name,
      }),
    ),
  );

test("imports point one way", (t) => {
  const wrong = imports.filter(({ file, target }) => {
    if (!target.startsWith("./") || target.startsWith("./../gen/")) return false;
    if (isHostCommand(file)) return false;
    const [from] = file.split("/");
    return target.startsWith("./cli/host/") || ![from, ...ALLOWED[from]].includes(target.split("/")[1]);
  });
  t.true(imports.length > 0);
  t.deepEqual(wrong, []);
});

test("only the store loads SQLite", (t) => {
  t.deepEqual(
    imports.filter(({ file, target }) => target === "better-sqlite3" && !file.startsWith("store/")),
    [],
  );
});
