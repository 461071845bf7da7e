// What can be seen of the other programs that write to a directory of notes.
import { constants, lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { placeOf, readText } from "../platform/files.js";

/**
 * Those of the files under `root` that some process has open for writing. Only Linux shows that, and only for the
 * processes that this one may see. Elsewhere the answer is undefined.
 */
export function openForWriting(root: string, names: string[]): Set<string> | undefined {
  if (process.platform !== "linux") return undefined;
  if (names.length === 0) return new Set();
  const place = join(placeOf(root), "/");
  const inodes = new Set<bigint>();
  for (const pid of whileThere(() => readdirSync("/proc"))?.filter(Number) ?? []) {
    for (const fd of whileThere(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      whileThere(() => {
        const link = `/proc/${pid}/fd/${fd}`;
        if (!readlinkSync(link).startsWith(place)) return;
        const flags = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/fdinfo/${fd}`, "utf8"))?.[1] ?? "";
        // By inode, since the name that it was opened under may be another file's by now.
        if (Number.parseInt(flags, 8) & (constants.O_WRONLY | constants.O_RDWR))
          inodes.add(statSync(link, { bigint: true }).ino);
      });
    }
  }
  const inodeOf = (name: string) =>
    whileThere(() => lstatSync(join(root, name), { bigint: true }).ino) ?? -1n;
  return new Set(inodes.size > 0 ? names.filter((name) => inodes.has(inodeOf(name))) : []);
}

/**
 * When git last moved the checkout that holds `root` to other files. A switch ends by writing HEAD, and a reset by
 * writing ORIG_HEAD. A commit writes neither, and a pull writes ORIG_HEAD before it touches any file.
 */
export function switchedAt(root: string): number | undefined {
  for (let dir = placeOf(root); ; dir = dirname(dir)) {
    const dotGit = join(dir, ".git");
    if (whileThere(() => statSync(dotGit, { throwIfNoEntry: false }))) {
      // In a linked worktree or a submodule, `.git` is a file that says where the rest is.
      const gitDir = resolve(dir, whileThere(() => readText(dotGit))?.match(/^gitdir: (.+)/)?.[1] ?? ".git");
      const timeOf = (name: string) => whileThere(() => statSync(join(gitDir, name)).mtimeMs) ?? 0;
      return Math.max(timeOf("HEAD"), timeOf("ORIG_HEAD"));
    }
    if (dir === dirname(dir)) return undefined;
  }
}

/** Processes and files come and go while they are looked at, and some belong to other users. */
function whileThere<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
