import type { Finding } from "./secret-rules/finding.js";
import { findKeys } from "./secret-rules/key-forms.js";
import { findPrivateKeys } from "./secret-rules/private-keys.js";
import { runSecretlint } from "./secret-rules/secretlint.js";
import { findUrlPasswords } from "./secret-rules/url-passwords.js";

/** For each rule. A passage is looked for in the server's copy of the note, so thousands would outlast any hook. */
const MAX_PASSAGES = 100;

export interface Secret {
  /** Counted from 1. */
  line: number;
  /** The name of the rule that found it, such as `github`. */
  rule: string;
  /** The lines that hold it, without their endings. `recall allow` saves its hash. Never print or store this. */
  passage: string;
}

/** The secrets in a note, in order and at most one for a line. This module is slow to load. */
export async function findSecrets(note: string): Promise<Secret[]> {
  const content = note.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  // The rules take a key that follows a letter for the middle of a word. That is wrong after an escape such as `\n`, and
  // in a script without spaces, so both are blanked. Every offset stays as it is.
  const spaced = content.replace(/\\[nrt]/g, "  ").replace(/[\u0080-\uffff]/g, " ");
  return toPassages(content, [
    ...(await runSecretlint(spaced)),
    ...findKeys(spaced),
    ...findPrivateKeys(spaced),
    ...findUrlPasswords(content),
  ]);
}

/** A rule's last passage, if it has too many, is the whole note, which stands for all that are not listed. */
function toPassages(content: string, findings: Finding[]): Secret[] {
  const secrets: Secret[] = [];
  const counts = new Map<string, number>();
  // Without a first line that is empty: saved hashes are of the note in this form.
  const whole = content.replace(/^\n/, "");
  let [line, lineStart, coveredTo] = [1, 0, -1];
  for (const { rule, start, end } of findings.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const count = (counts.get(rule) ?? 0) + 1;
    if (end <= coveredTo || count > MAX_PASSAGES) continue;
    counts.set(rule, count);
    const linesBefore = content.slice(lineStart, start).split("\n");
    line += linesBefore.length - 1;
    lineStart = start - (linesBefore.at(-1)?.length ?? 0);
    const lineEnd = content.indexOf("\n", end);
    coveredTo = lineEnd < 0 ? content.length : lineEnd;
    secrets.push({
      line,
      rule,
      passage: count < MAX_PASSAGES ? content.slice(lineStart, coveredTo) : whole,
    });
  }
  return secrets;
}
