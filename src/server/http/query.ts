import { cutToBytes } from "../../protocol/names.js";
import { invalid } from "../../protocol/refusal.js";

/** Refuses a query that could be read in two ways. */
export function parseQuery(query: string): Map<string, string> {
  // URLSearchParams would turn bad UTF-8 into U+FFFD, and Node reads unencoded bytes as Latin-1. Either would name
  // another project or note than the caller meant.
  if (!isPercentEncoded(query)) throw invalid("the query is not percent-encoded UTF-8; encode its values");
  const parameters = new Map<string, string>();
  for (const [name, value] of new URLSearchParams(query)) {
    if (parameters.has(name)) throw invalid(`the query gives ${quoted(name)} more than once`);
    parameters.set(name, value);
  }
  return parameters;
}

function isPercentEncoded(query: string): boolean {
  try {
    decodeURIComponent(query);
    return !/[^!-~]|#/.test(query);
  } catch {
    return false;
  }
}

/** Whether one name is probably meant as the other, as `readOnly` is for `read_only`, or `limit` for `limits`. */
export function isSpellingOf(name: string, other: string): boolean {
  const bare = (text: string) => text.toLowerCase().replace(/[-_]|s$/g, "");
  return name.length < 2 * other.length && bare(name) === bare(other);
}

/** A name of the caller's choosing, as a refusal may show it. */
export const quoted = (name: string) => JSON.stringify(cutToBytes(name, 100));
