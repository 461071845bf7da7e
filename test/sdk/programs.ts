import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { output } from "../support/programs.js";
import { tempDir } from "../support/temp.js";

const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, capture]) => capture).join("");

/** A page's JavaScript and TypeScript examples, as the one program that they make. */
export const programIn = (page) =>
  captures(readFileSync(page, "utf8"), /^```(?:js|ts|javascript|typescript)\n(.*?)^```/gms);

/** What the comments after its `console.log` calls say that a program prints. */
export const promisedBy = (program) => captures(program, /console\.log\(.*\); \/\/ (.*\n)/g);

/** Compiles files of a package that has `recall-sync` installed in `cwd`. Resolves to the compiler's complaints. */
export function typeErrors(cwd, args) {
  const flags = "--strict --noEmit --module nodenext --target es2023 --ignoreConfig".split(" ");
  const typeRoots = ["--typeRoots", resolve("node_modules/@types")];
  return tsc([...flags, ...typeRoots, ...args], cwd).catch((error) => error.stdout || error.message);
}

const tsc = (args, cwd) =>
  output(process.execPath, [resolve("node_modules/typescript/bin/tsc"), ...args], { cwd, timeout: 120_000 });

/** Makes a package that depends on `recall-sync`, with the declarations that would be published, and no code. */
export async function packageWithTypes(t) {
  const dir = tempDir(t);
  const installed = join(dir, "node_modules/recall-sync");
  mkdirSync(installed, { recursive: true });
  writeFileSync(join(dir, "package.json"), '{ "type": "module" }');
  writeFileSync(join(installed, "package.json"), readFileSync("package.json"));
  symlinkSync(resolve("node_modules"), join(installed, "node_modules"));
  symlinkSync(resolve("node_modules/@grpc"), join(dir, "node_modules/@grpc"));
  await tsc(["--outDir", join(installed, "dist")]);
  return dir;
}
