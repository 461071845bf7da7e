import { join } from "node:path";
import { readText, realPath } from "../platform/files.js";

/** The file that is running, and the package that it is part of, unless it is the client in one file. */
export function thisInstall(): { file: string; packageDir?: string } {
  const file = realPath(process.argv[1] ?? "");
  // Each of the package's programs is a few levels under dist/.
  const dir = /^(.*)[/\\]dist[/\\]/.exec(file)?.[1];
  const isPackage = dir && /"name": *"recall-sync"/.test(readText(join(dir, "package.json")) ?? "");
  return { file, packageDir: isPackage ? dir : undefined };
}
