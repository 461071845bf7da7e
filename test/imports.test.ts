import { readdirSync, readFileSync } from "node:fs";
import { posix, sep } from "node:path";
import test from "ava";

const PURE = ["platform", "protocol", "signing", "audit", "merge", "history"];
const FRONT_END = [...PURE, "sdk", "client", "agents"];

/** What each part of src/ may import, besides itself, gen/ and packages. The longest name that fits a file is its part. */
const ALLOWED = {
  platform: [],
  protocol: [],
  signing: ["protocol"],
  merge: [],
  history: ["platform", "protocol", "merge"],
  audit: ["platform", "protocol", "signing"],
  store: PURE,
  notes: [...PURE, "store"],
  server: [...PURE, "store", "notes"],
  sdk: PURE,
  sync: [...PURE, "sdk"],
  client: [...PURE, "sdk", "sync/state.ts"],
  "client/workspace": [...PURE, "sdk", "sync", "client"],
  agents: [...PURE, "client"],
  mcp: FRONT_END,
  hook: FRONT_END,
  "hook/standalone.ts": [...FRONT_END, "hook", "mcp"],
  cli: [...FRONT_END, "hook", "mcp"],
  "cli/host": [...PURE, "store", "notes", "server", "cli"],
  "cli/recall-server.ts": [...PURE, "cli", "cli/host"],
  "cli/recall-worker.ts": [...PURE, "cli", "worker"],
  worker: [...PURE, "sdk"],
  admin: PURE,
};

const sources = new Map(
  readdirSync("src", { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => [file.replaceAll(sep, "/"), readFileSync(`src/${file}`, "utf8")]),
);

/** By file: the packages that it names, and the files of src/. Imports of types and late imports count. */
const imports = new Map(
  [...sources].map(([file, text]) => {
    const names = [...text.matchAll(/(?:from |import\(|import )"([^"]+)"/g)].map(([, name]) => name);
    const paths = names
      .filter((name) => name.startsWith("."))
      .map((name) => posix.join(posix.dirname(file), name).replace(/\.js$/, ""));
    const files = paths.flatMap((path) =>
      [`${path}.ts`, `${path}.tsx`].filter((other) => sources.has(other)),
    );
    return [file, { names, files }];
  }),
);

const isIn = (file, part) => file === part || file.startsWith(`${part}/`);
const partOf = (file) => Object.keys(ALLOWED).findLast((part) => isIn(file, part));
const filesWhere = (fits) => [...sources.keys()].filter(fits).sort();

test("imports point one way", (t) => {
  const all = [...imports].flatMap(([file, { files }]) => files.map((target) => ({ file, target })));
  const wrong = all.filter(({ file, target }) => {
    const allowed = [partOf(file), ...ALLOWED[partOf(file)]];
    // A client must never load SQLite, so being part of cli/ does not open the host's commands.
    if (isIn(target, "cli/host")) return !allowed.includes("cli/host");
    return !allowed.some((part) => isIn(target, part));
  });
  t.true(all.length > sources.size);
  t.deepEqual(wrong, []);
});

test("no file imports itself through others", (t) => {
  const [done, cycles] = [new Set(), []];
  function visit(file, trail) {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file].join(" → "));
    else if (!done.has(file)) {
      for (const target of imports.get(file).files) visit(target, [...trail, file]);
      done.add(file);
    }
  }
  for (const file of sources.keys()) visit(file, []);
  t.deepEqual(cycles, []);
});

test("one file of the Workspace calls the engine", (t) => {
  t.deepEqual(
    filesWhere((file) => imports.get(file).files.includes("sync/engine.ts")),
    ["client/workspace/sync.ts"],
  );
});

test("on a client, only the Workspace and its engine read or write the server's notes", (t) => {
  const call =
    /\b(push|batchPush|pull|watch|getFile|listFiles|listVersions|getVersion|search|restore(File|Project))\(/;
  const onSyncClient = new RegExp(`\\bsync\\s*\\.${call.source}`);
  // The SDK's own calls are those of `recall.project`, which no client loads.
  const isClient = (file) => !isIn(file, "admin") && !isIn(file, "sdk");
  const callers = filesWhere((file) => isClient(file) && onSyncClient.test(sources.get(file)));
  t.not(callers.length, 0);
  t.deepEqual(
    callers.filter((file) => !isIn(file, "client/workspace")),
    [],
  );
});

test("only the store loads SQLite", (t) => {
  t.deepEqual(
    filesWhere((file) => imports.get(file).names.includes("better-sqlite3") && !isIn(file, "store")),
    [],
  );
});
