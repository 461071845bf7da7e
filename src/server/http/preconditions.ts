import { invalid } from "../../protocol/refusal.js";
import type { Exchange } from "./exchange.js";

// Conditional requests, by section 13 of RFC 9110.

const TAG = /(?:W\/)?"[^"\s]*"/g;

/**
 * Reads a request's conditions. Returns a function that names the first one that fails, given the entity tag of what
 * exists now, if anything does.
 */
export function readPreconditions(exchange: Exchange) {
  const ifMatch = readTags(exchange, "If-Match");
  // Only this header takes a weak tag for the strong one.
  const ifNoneMatch = readTags(exchange, "If-None-Match")?.map((tag) => tag.replace(/^W\//, ""));

  return (etag: string | undefined): "If-Match" | "If-None-Match" | undefined => {
    const isIn = (tags: string[]) => etag !== undefined && (tags.includes("*") || tags.includes(etag));
    if (ifMatch && !isIn(ifMatch)) return "If-Match";
    return ifNoneMatch && isIn(ifNoneMatch) ? "If-None-Match" : undefined;
  };
}

function readTags({ header }: Exchange, name: string): string[] | undefined {
  const value = header(name.toLowerCase());
  if (value === undefined) return undefined;
  if (value === "*") return [value];
  const tags = value.match(TAG);
  if (!tags || /[^\s,]/.test(value.replace(TAG, ""))) {
    throw invalid(`${name} must be * or a list of entity tags; send the ETag as it came, with its quotes`);
  }
  return tags;
}
