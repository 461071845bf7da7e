import { MAX_NAME_BYTES, MAX_SESSION_BYTES } from "./limits.js";
import { invalid } from "./refusal.js";
import { INVISIBLE } from "./visible-name.js";

export { visibleName } from "./visible-name.js";

/** Refuses text that UTF-8 cannot carry: lone surrogates all encode alike, so different texts would share a hash. */
export function checkWellFormed(field: string, text: string): void {
  if (!text.isWellFormed()) {
    throw invalid(`${field} holds a lone surrogate, which is not valid Unicode; send whole characters`);
  }
}

/** Refuses a short text that is too long, or that SQLite could not store whole. */
export function checkText(field: string, text: string, maxBytes: number): void {
  if (Buffer.byteLength(text) > maxBytes) throw invalid(`${field} is over ${maxBytes} bytes; shorten it`);
  if (text.includes("\0")) throw invalid(`${field} holds a NUL character; remove it`);
  checkWellFormed(field, text);
}

/** Never splits a character. */
export function cutToBytes(text: string, maxBytes: number): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes));
  return text.slice(0, read).toWellFormed();
}

export function checkProjectKey(key: string): void {
  if (key === "") throw invalid("project_key is required; give one such as acme/app");
  checkText("project_key", key, MAX_NAME_BYTES);
}

/** Refuses a path that could leave its directory on any platform. */
export function checkFilePath(path: string, field = "file_path"): void {
  if (path === "") throw invalid(`${field} is required; give one such as MEMORY.md`);
  checkText(field, path, MAX_NAME_BYTES);
  if (/^([/\\]|[^\u0080-\uffff]:)/.test(path)) {
    throw invalid(`${field} is absolute or starts with a drive; give it relative to the notes directory`);
  }
  if (segmentsOf(path).includes("..")) {
    throw invalid(`${field} has a '..' segment; give a path inside the notes directory`);
  }
}

const segmentsOf = (path: string) => path.split(/[/\\]/);

/** False for a path that a disk reads as another, or as a folder, such as `a//b.md`, `./a.md` and `a/`. */
export function isWritablePath(path: string): boolean {
  return segmentsOf(path).every((segment) => segment !== "" && segment !== ".");
}

/** Only for writes: a database may hold a note at such a path, which must stay readable and deletable. */
export function checkNewFilePath(path: string): void {
  if (!isWritablePath(path)) {
    throw invalid(
      "file_path has an empty or '.' segment, which no disk can hold; give one such as notes/deploy.md",
    );
  }
}

/** Whether a server takes this as a session's id. People read and type ids, so one may hide nothing. */
export function isSessionId(text: string): boolean {
  return !INVISIBLE.test(text) && new TextEncoder().encode(text).length <= MAX_SESSION_BYTES;
}

export function checkSession(session: string, field = "session"): void {
  if (session === "" || isSessionId(session)) return;
  throw invalid(
    `${field} is over ${MAX_SESSION_BYTES} bytes, or holds a control or invisible character; give a plain id`,
  );
}
