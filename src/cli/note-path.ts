import { isAbsolute, relative, resolve, sep } from "node:path";

/** The path that a note has in its project. `file` is that path already, or leads into `dir` from here. */
export function notePath(dir: string, file: string): string {
  const inside = relative(dir, resolve(file));
  const outside = inside === ".." || inside.startsWith(`..${sep}`) || isAbsolute(inside);
  return (outside ? file : inside).replaceAll(sep, "/").replace(/^\.\//, "").normalize("NFC");
}
