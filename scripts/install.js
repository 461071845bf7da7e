// Installs the locked dependencies unless they are already in place, so that `npm start` and `npm test` work
// in a fresh clone and stay quick afterwards.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const packagesOf = (lockfile) =>
  existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, "utf8")).packages : {};

const installed = packagesOf("node_modules/.package-lock.json");
const missing = Object.entries(packagesOf("package-lock.json")).some(
  ([path, wanted]) => path !== "" && !wanted.optional && installed[path]?.version !== wanted.version,
);

if (missing) {
  console.error("Installing dependencies. SQLite may have to be compiled, which takes a few minutes once.");
  execSync("npm ci --include=dev", { stdio: "inherit" });
}
