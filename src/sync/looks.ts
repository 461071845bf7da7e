import type { Damage } from "./state.js";

/** The damage that a text shows by itself, or beside the server's. */
export type Look = Extract<Damage, "emptied" | "cutShort" | "replaced" | "conflicted">;

/** The pointers of git-lfs and git-annex, links on a disk that has none, ciphertext, and bytes that are no text. */
const STAND_IN =
  /^(version https:\/\/git-lfs\.|\/annex\/objects\/|XSym\n\d{4}\n|IntxLNK|!<symlink>|\$ANSIBLE_VAULT;|-----BEGIN (PGP MESSAGE|AGE ENCRYPTED FILE)-----|[^\P{Cc}\s]{4})/u;

export function lookOf(text: string): Look | undefined {
  if (text.trim() === "") return "emptied";
  if (STAND_IN.test(text)) return "replaced";
  return text.includes("<<<<<<<") && hasConflictMarkers(text) ? "conflicted" : undefined;
}

/** Git's, outside code blocks: inside one, a note is only quoting them. */
function hasConflictMarkers(text: string): boolean {
  const prose = text.split(/^\s{0,8}(?:```|~~~).*$/m).filter((_, at) => at % 2 === 0);
  return [/^<{7} /m, /^={7}$/m, /^>{7} /m].every((marker) => prose.some((part) => marker.test(part)));
}

/** Whether `text` is what an interrupted write of `whole` could have left. */
export function isCutShort(text: string, whole: string): boolean {
  const isMidLine = !text.endsWith("\n") && !/^[\r\n]/.test(whole.slice(text.length));
  return (
    text.length < whole.length && whole.startsWith(text) && (isMidLine || text.length < whole.length / 2)
  );
}
