// Writes everything that runs into dist/. Types are checked, and declarations written, by tsc.
import { rmSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const node = { platform: "node", format: "esm", target: "node20", logLevel: "error" };

/** The hook travels inside `recall` as text, for `recall init` to write out. */
const hook = await build({
  ...node,
  format: "cjs",
  entryPoints: { hook: "src/cli/hook/standalone.ts", exchange: "src/cli/hook/exchange.ts" },
  outExtension: { ".js": ".cjs" },
  outdir: "hook",
  bundle: true,
  minify: true,
  write: false,
});
const hookProgram = Object.fromEntries(hook.outputFiles.map(({ path, text }) => [basename(path), text]));

/** `recall` is bundled, because loading hundreds of modules would take longer than a sync. */
const client = {
  ...node,
  entryPoints: { recall: "src/cli/recall.ts" },
  bundle: true,
  minify: true,
  define: { __filename: "import.meta.filename", HOOK_PROGRAM: JSON.stringify(JSON.stringify(hookProgram)) },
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
  // In pieces, so that a command loads only what it needs.
  build({ ...client, splitting: true, outdir: "dist/bin" }),
  // In one file, for the server to hand out.
  build({ ...client, outfile: "dist/client/recall.mjs" }),
  build(page),
]);
