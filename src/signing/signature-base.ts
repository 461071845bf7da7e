/** What every signature must cover. */
export const COMPONENTS = ["@method", "@authority", "@path", "@query", "content-digest", "recall-protocol"];

/** The parts of a request that a signature can cover, raw as they are on the wire. */
export interface SignedParts {
  method: string;
  authority: string;
  path: string;
  /** With its `?`, or empty. */
  query: string;
  header(lowercaseName: string): string | undefined;
}

/** A component's value, or undefined if the request has no such thing. */
export function componentValue(request: SignedParts, name: string): string | undefined {
  switch (name) {
    case "@method":
      return request.method;
    case "@authority":
      return request.authority
        .trim()
        .toLowerCase()
        .replace(/:(443|80)$/, "");
    case "@path":
      return request.path;
    case "@query":
      return request.query || "?";
    default:
      return request.header(name)?.trim();
  }
}

/** The text that is signed (RFC 9421, section 2.5). `parameters` is the serialised list of components. */
export function signatureBase(request: SignedParts, components: string[], parameters: string): string {
  const lines = components.map((name) => `"${name}": ${componentValue(request, name)}\n`);
  return `${lines.join("")}"@signature-params": ${parameters}`;
}
