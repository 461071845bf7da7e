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
export interface Commit {
  version: Version;
  place: string;
  /** Missing for a delete, and for a text that was erased. */
  content?: string;
  /** Where its note was until then. */
  movedFrom?: string;
}

/** Makes `dir`, which already holds the notes as they are, a repository with these commits. */
export async function writeRepository(dir: string, env: NodeJS.ProcessEnv, commits: AsyncIterable<Commit>) {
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
  await git(["fast-import", "--quiet", "--done"], inImportFormat(commits));
  await git(["reset", "--quiet"]);
}

/**
 * A `sent` version never was the note, so it goes on a branch of its own, which the next commit on `main` names as its
 * second parent.
 */
async function* inImportFormat(commits: AsyncIterable<Commit>): AsyncIterable<string> {
  const data = (content: string) => `data ${Buffer.byteLength(content)}\n${content}\n`;
  let [mark, main, unmerged] = [0, 0, 0];
  for await (const { version, place, content, movedFrom } of commits) {
    const { id, kind, sourceEnv, createdAt, session, person } = version;
    const name = printable(sourceEnv).replace(/[<>]/g, "").trim() || "unknown";
    const seconds = Math.max(0, Math.floor(Date.parse(createdAt) / SECOND_MS) || 0);
    const isErased = content === undefined && kind !== "delete";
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
      content === undefined
        ? `D ${JSON.stringify(place)}\n`
        : `M 644 inline ${JSON.stringify(place)}\n${data(content)}`,
    ].join("");
    [main, unmerged] = kind === "sent" ? [main, mark] : [mark, 0];
  }
  yield "done\n";
}
