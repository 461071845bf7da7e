import { invalid } from "./refusal.js";
import { visibleName } from "./visible-name.js";

// Project patterns as people give them. `pattern.ts` matches them.

const MAX_PATTERNS = 32;
const MAX_PATTERN_CHARACTERS = 200;

/** Phones type curly quotes. */
const QUOTES = "'\"`‘’“”";
const QUOTED = new RegExp(`^[${QUOTES}].*[${QUOTES}]$`);

/** Refuses a list that cannot be stored, or that is plainly not what was meant and would so match nothing. */
export function checkPatterns(patterns: string[]): void {
  if (patterns.length > MAX_PATTERNS) throw invalid(`give at most ${MAX_PATTERNS} project patterns`);
  for (const pattern of patterns) {
    visibleName("a project pattern", pattern, { max: MAX_PATTERN_CHARACTERS });
    if (pattern !== pattern.trim()) throw invalid("a project pattern starts or ends with a space; remove it");
    if (QUOTED.test(pattern)) throw invalid("a project pattern has quotes around it; remove them");
    if (/^(https?|ssh):\/\/|^git@/.test(pattern))
      throw invalid(
        "a project pattern is a repository's address; give its key, which 'recall link' shows in a checkout",
      );
    if (/,|\*\s+\S*[/*]|\/\S*\s+\S*\/\*/.test(pattern)) {
      throw invalid(
        "a project pattern reads as several; give each apart, or put a * for a comma or a space that is in a name",
      );
    }
  }
}

const SEPARATORS = "\\s,;，、";
const WORD = new RegExp(`[${QUOTES}]([^${QUOTES}]*)[${QUOTES}](?![^${SEPARATORS}])|([^${SEPARATORS}]+)`, "g");
/** What a shell, a regular expression or a command line would read specially. */
const FOREIGN = new RegExp(`^[-!^${QUOTES}]|[$${QUOTES}]$|[[\\]{}?|]|/\\.\\*`);

/**
 * Reads a typed list: patterns between commas or spaces, in quotes if they hold a space. Only an empty text gives an
 * empty list, which as a limit means every project.
 */
export function parsePatterns(text: string): string[] {
  const patterns = [...text.matchAll(WORD)].map(([, quoted = "", bare]) => {
    if (bare && FOREIGN.test(bare))
      throw invalid(
        `only * is special in a pattern, so ${bare} is not one; put it in quotes if it is a name`,
      );
    return bare ?? quoted.trim();
  });
  if (patterns.includes("") || (patterns.length === 0 && text.trim() !== ""))
    throw invalid("that names no project; give a pattern such as acme/*");
  const distinct = [...new Set(patterns)];
  checkPatterns(distinct);
  return distinct;
}

/** The text that `parsePatterns` reads back as this list. */
export function formatPatterns(patterns: string[]): string {
  const needsQuotes = (pattern: string) =>
    new RegExp(`[${SEPARATORS}]`).test(pattern) || FOREIGN.test(pattern);
  return patterns.map((pattern) => (needsQuotes(pattern) ? `"${pattern}"` : pattern)).join(", ");
}
