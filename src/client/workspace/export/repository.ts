import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { Version } from "../../../../gen/recall/v1/file_pb.js";
import { SECOND_MS } from "../../../platform/clock.js";
import { printable } from "../../../platform/text.js";

/** One version, and what it does to the tree. */
export interface Entry {
  version: Version;
  place: string;
  /** Missing for a delete, and for a text that was erased. */
  content?: string;
  /** Where its note was until then. */
  movedFrom?: string;
}

/** `blob` is the mark by which git knows its text. */
type Commit = Omit<Entry, "content"> & { blob?: number };

const data = (content: string) => `data ${Buffer.byteLength(content)}\n${content}\n`;

/** Makes `dir`, which already holds the notes as they are, a repository with these versions, and counts them. */
export async function writeRepository(
  dir: string,
  env: NodeJS.ProcessEnv,
  entries: AsyncIterable<Entry>,
): Promise<number> {
  // GIT_DIR and its like, as in a git hook, would send all this to another repository.
  const ownEnv = Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith("GIT_")));
  async function git(args: string[], input: AsyncIterable<string> | string[] = []): Promise<void> {
    const child = spawn("git", args, { cwd: dir, env: ownEnv, stdio: ["pipe", "ignore", "pipe"] });
    await once(child, "spawn").catch((cause) => {
      throw new Error("git could not be started; install it, or leave out --git", { cause });
    });
    const [written, complaint, [code]] = await Promise.all([
      pipeline(input, child.stdin).catch((error) => error),
      text(child.stderr),
      once(child, "close"),
    ]);
    if (written && written.code !== "EPIPE") throw written;
    if (code !== 0) throw new Error(`git ${args[0]} failed: ${complaint.trim()}`);
  }

  await git(["init", "--quiet", "--template="]);
  await git(["symbolic-ref", "HEAD", "refs/heads/main"]);
  mkdirSync(join(dir, ".git/info"), { recursive: true });
  // Whatever the user's settings say about line endings, a note stays byte for byte what was stored.
  writeFileSync(join(dir, ".git/info/attributes"), "* -text\n");
  const commits: Commit[] = [];
  // The texts go as they come, so that only the list of versions has to be held and put in order.
  async function* inImportFormat() {
    for await (const { content, ...entry } of entries) {
      const blob = content === undefined ? undefined : commits.length + 1;
      commits.push({ ...entry, blob });
      if (content !== undefined) yield `blob\nmark :${blob}\n${data(content)}`;
    }
    yield* asCommands(commits.sort((one, other) => Number(one.version.id - other.version.id)));
    yield "done\n";
  }
  await git(["fast-import", "--quiet", "--done"], inImportFormat());
  await git(["reset", "--quiet"]);
  return commits.length;
}

/**
 * A `sent` version never was the note, so it goes on a branch of its own, which the next commit on `main` names as its
 * second parent.
 */
function* asCommands(commits: Commit[]): Iterable<string> {
  let [mark, main, unmerged] = [commits.length, 0, 0];
  for (const { version, place, blob, movedFrom } of commits) {
    const { id, kind, sourceEnv, createdAt, session, person } = version;
    const name = printable(sourceEnv).replace(/[<>]/g, "").trim() || "unknown";
    const seconds = Math.max(0, Math.floor(Date.parse(createdAt) / SECOND_MS) || 0);
    const isErased = !blob && kind !== "delete";
    const trailers = Object.entries({
      Version: id,
      Session: session,
      Person: person,
      Text: isErased && "erased",
    })
      .filter(([, value]) => value)
      .map(([field, value]) => `${field}: ${printable(`${value}`)}\n`);
    yield [
      `commit refs/heads/${kind === "sent" ? "sent" : "main"}\nmark :${++mark}\n`,
      `committer ${name} <> ${seconds} +0000\n`,
      data(`${movedFrom ? "rename" : kind} ${printable(place)}\n\n${trailers.join("")}`),
      main ? `from :${main}\n` : "",
      unmerged ? `merge :${unmerged}\n` : "",
      movedFrom ? `D ${JSON.stringify(movedFrom)}\n` : "",
      blob ? `M 644 :${blob} ${JSON.stringify(place)}\n` : `D ${JSON.stringify(place)}\n`,
    ].join("");
    [main, unmerged] = kind === "sent" ? [main, mark] : [mark, 0];
  }
}
