// Writes everything that runs into dist/. Types are checked, and declarations written, by tsc.
import { rmSync } from "node:fs";
import { build } from "esbuild";

const node = { platform: "node", format: "esm", target: "node20", logLevel: "error" };

rmSync("dist", { recursive: true, force: true });

await build({
  ...node,
  entryPoints: ["src", "gen", "test", "scripts"].map((folder) => `${folder}/**/*.ts`),
  outbase: ".",
  outdir: "dist",
});
