/** Where a rule has found a secret, as offsets into the note. */
export interface Finding {
  rule: string;
  start: number;
  end: number;
}

export function findingAt(rule: string, match: RegExpExecArray): Finding {
  return { rule, start: match.index, end: match.index + match[0].length };
}
