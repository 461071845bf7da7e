/** Whether a credential that is limited to these patterns reaches the project. No patterns means every project. */
export function coversProject(patterns: string[], projectKey: string): boolean {
  return patterns.length === 0 || patterns.some((pattern) => matchesPattern(pattern, projectKey));
}

/** Whether `text` is `pattern`, in which each `*` stands for any text, slashes included. It never backtracks. */
export function matchesPattern(pattern: string, text: string): boolean {
  const [head = "", ...parts] = pattern.split("*");
  const tail = parts.pop();
  if (tail === undefined) return text === head;
  if (!text.startsWith(head)) return false;

  let from = head.length;
  for (const part of parts) {
    const found = text.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return text.length - from >= tail.length && text.endsWith(tail);
}
