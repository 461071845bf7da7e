// Writes everything that runs into dist/. Types are checked, and declarations written, by tsc.
import { rmSync } from "node:fs";
import { build } from "esbuild";

const node = { platform: "node", format: "esm", target: "node20", logLevel: "error" };

/** `recall` is bundled, because loading hundreds of modules would take longer than a sync. */
const client = {
  ...node,
  entryPoints: { recall: "src/cli/recall.ts" },
  bundle: true,
  minify: true,
  define: { __filename: "import.meta.filename" },
  // Bundled CommonJS packages still `require` Node's own modules.
  banner: {
    js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
  },
};

rmSync("dist", { recursive: true, force: true });

await Promise.all([
  build({
    ...node,
    entryPoints: ["src", "gen", "test", "scripts"].map((folder) => `${folder}/**/*.ts`),
    outbase: ".",
    outdir: "dist",
  }),
  // In pieces, so that a command loads only what it needs.
  build({ ...client, splitting: true, outdir: "dist/bin" }),
  // In one file, for the server to hand out.
  build({ ...client, outfile: "dist/client/recall.mjs" }),
]);
