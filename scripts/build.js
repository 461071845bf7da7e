// Writes everything that runs into dist/. Types are checked, and declarations written, by tsc.
import { rmSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const node = { platform: "node", format: "esm", target: "node20", logLevel: "error" };

const alias = {
  // Its main file hides its `require` calls from a bundler.
  "jsonc-parser": "jsonc-parser/lib/esm/main.js",
  // For Node, the MCP SDK loads a large validator of JSON Schema at every start. Our tools are checked by zod.
  "@modelcontextprotocol/server/_shims": "./node_modules/@modelcontextprotocol/server/dist/shimsBrowser.mjs",
};

/**
 * The client is bundled, because loading hundreds of modules would take longer than a sync. These large parts, which
 * most runs do not need, stay in files of their own. No class or state may be shared across their edges.
 */
const PIECES = {
  "try-sync": "src/hook/try-sync.ts",
  quiet: "src/client/workspace/quiet.ts",
  secrets: "src/client/secrets.ts",
  "serve-mcp": "src/mcp/serve-mcp.ts",
  "hook-files": "src/agents/claude/hook-files.ts",
  "proxy-agent": "proxy-agent",
  zod: "zod",
};

const apart = {
  name: "pieces",
  setup({ onResolve }) {
    onResolve(
      { filter: /^(\..*\/(try-sync|quiet|secrets|serve-mcp|hook-files)\.js|proxy-agent|zod)$/ },
      ({ path, importer }) =>
        importer.includes("node_modules") || !importer
          ? undefined
          : { path: `./${basename(path, ".js")}.cjs`, external: true },
    );
  },
};

/** CommonJS, because Node's loader for ES modules takes longer than all that a hook usually has to do. */
const inPieces = {
  ...node,
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  outdir: "dist/bin",
  bundle: true,
  minify: true,
  supported: { "dynamic-import": false },
  plugins: [apart],
  // The lock library needs none of its retries, and it is slow to load.
  alias: { ...alias, "graceful-fs": "node:fs" },
};

const { "hook-files": hookFiles, zod, ...ofHook } = PIECES;
const hook = await build({
  ...inPieces,
  entryPoints: { hook: "src/hook/standalone.ts", run: "src/hook/hook.ts", ...ofHook },
  write: false,
});
const hookTexts = Object.fromEntries(hook.outputFiles.map(({ path, text }) => [basename(path), text]));
/** The hook travels inside `recall` as text, for `recall init` to write out. */
const define = { HOOK_PROGRAM: JSON.stringify(JSON.stringify(hookTexts)) };

/** The whole client in one file, for the server to hand out. */
const oneFile = {
  ...node,
  entryPoints: ["src/cli/recall.ts"],
  outfile: "dist/client/recall.mjs",
  bundle: true,
  minify: true,
  alias,
  define: { ...define, __filename: "import.meta.filename" },
  // Bundled CommonJS packages still `require` Node's own modules.
  banner: {
    js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
  },
};

/** The admin page, with everything that it loads. */
const page = {
  entryPoints: [
    { in: "src/admin/main.tsx", out: "app" },
    { in: "src/admin/styles/app.css", out: "app" },
    "src/admin/index.html",
    "src/admin/icon.svg",
  ],
  loader: { ".html": "copy", ".svg": "copy" },
  format: "esm",
  target: ["chrome118", "firefox121", "safari17"],
  bundle: true,
  minify: true,
  outdir: "dist/admin",
  logLevel: "error",
};

rmSync("dist", { recursive: true, force: true });

await Promise.all([
  build({
    ...node,
    entryPoints: ["src", "gen", "test", "bench", "scripts"].map((folder) => `${folder}/**/*.ts`),
    outbase: ".",
    outdir: "dist",
  }),
  build({
    ...inPieces,
    define,
    entryPoints: { recall: "src/cli/bin.ts", main: "src/cli/recall.ts", ...PIECES },
  }),
  build(oneFile),
  build(page),
]);
