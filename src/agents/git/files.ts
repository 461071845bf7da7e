import { posix } from "node:path";
import { groupBy } from "../../merge/match.js";
import { SECOND_MS } from "../../platform/clock.js";
import { type Asking, NoAnswer, run } from "./ask.js";

/** What git knows of a working tree's files. A path may start at any folder, as a note about one package writes it. */
interface GitFiles {
  /** The clone lacks older commits, and what they deleted. */
  isShallow: boolean;
  isPresent(path: string): boolean;
  /** In a commit of any branch, or since the last. */
  wasDeleted(path: string): boolean;
  /** Those of these paths, from the top, that git would not track. */
  ignored(paths: string[]): string[];
}

const MAX_MS = 10 * SECOND_MS;
/** They are git's arguments, and Windows takes 32,767 characters of those. */
const PATHS_PER_CALL = 100;
/** The first two would let a repository's settings start a program. */
const SETTINGS = ["core.fsmonitor=false", "log.showSignature=false", "core.quotePath=false"];
const DELETES = ["--diff-filter=D", "--no-renames", "--name-only"];

/** Throws `NoAnswer` if git is missing, refuses or is slow. */
export function readGitFiles(top: string, { env, home }: Omit<Asking, "deadline">): GitFiles {
  const asking = { env: { ...env, GIT_NO_LAZY_FETCH: "1" }, home, deadline: Date.now() + MAX_MS };
  const git = (...args: string[]) =>
    run("git", ["-C", top, ...SETTINGS.flatMap((setting) => ["-c", setting]), ...args], asking).stdout.split(
      "\n",
    );

  const uncommitted = new Set(git("ls-files", "--deleted"));
  const files = git("ls-files", "--cached", "--others", "--exclude-standard");
  const staged = git("diff", "--cached", ...DELETES);
  const committed = git("log", "--all", "--format=", ...DELETES);
  return {
    isShallow: git("rev-parse", "--is-shallow-repository")[0] === "true",
    isPresent: finderIn(files.filter((file) => !uncommitted.has(file))),
    wasDeleted: finderIn([...committed, ...staged, ...uncommitted]),
    ignored(paths) {
      const ignored = [];
      for (let at = 0; at < paths.length && Date.now() < asking.deadline; at += PATHS_PER_CALL) {
        try {
          ignored.push(...git("check-ignore", "--no-index", "--", ...paths.slice(at, at + PATHS_PER_CALL)));
        } catch (error) {
          // It exits 1 if it ignores none of them.
          if (!(error instanceof NoAnswer)) throw error;
        }
      }
      return ignored;
    },
  };
}

/** Whether a path is the end of one of these files, or of one of their folders. */
function finderIn(files: string[]): (path: string) => boolean {
  const places = new Set<string>();
  for (const file of files) {
    for (let place = `/${file}`; place !== "/" && !places.has(place); place = posix.dirname(place))
      places.add(place);
  }
  const byName = groupBy(places, (place) => posix.basename(place));
  return (path) =>
    (byName.get(posix.basename(path)) ?? []).some((place) => place.endsWith(`/${path.replace(/\/$/, "")}`));
}
