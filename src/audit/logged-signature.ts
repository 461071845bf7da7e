import { isInnerList, parseDictionary, parseList, serializeInnerList } from "structured-headers";
import { COMPONENTS } from "../signing/signature-base.js";
import { must, Violation } from "./violation.js";

/** What a signature base, as a leaf keeps it, says about the request. */
export interface SignedFacts {
  /** The method and the path, such as "POST /sync". */
  route: string;
  query: string;
  /** The body's SHA-256, in base64. */
  digest: string;
  keyId: string;
  nonce: string;
}

/** Reads an RFC 9421 signature base back. Throws a `Violation` for any that the server would have refused. */
export function readSignatureBase(base: string): SignedFacts {
  const lines = base.split("\n").map((line) => /^"([^"]+)": (.*)$/.exec(line) ?? []);
  const [, last, signatureParams = ""] = lines.pop() ?? [];
  const [input] = structured(parseList, signatureParams);
  must(
    last === "@signature-params" &&
      input &&
      isInnerList(input) &&
      serializeInnerList(input) === signatureParams,
    "the signature base does not end in its parameters",
  );

  const [items, parameters] = input;
  const values = new Map(lines.map(([, name, value]) => [name, value]));
  must(
    values.size === lines.length &&
      items.length === lines.length &&
      items.every(([name, own], index) => name === lines[index]?.[1] && own.size === 0),
    "the signature base does not have one line for each of its components",
  );
  for (const name of COMPONENTS) must(values.has(name), `the signature does not cover ${name}`);
  for (const [name, value] of parameters) {
    must(
      typeof value === "string" ? !/[;"\\]/.test(value) : Number.isInteger(value),
      `the signature's ${name} could be read in two ways`,
    );
  }

  const [keyId, nonce] = [parameters.get("keyid"), parameters.get("nonce")];
  must(typeof keyId === "string" && typeof nonce === "string", "the signature lacks a keyid or a nonce");
  const [digest] = structured(parseDictionary, values.get("content-digest") ?? "").get("sha-256") ?? [];
  must(digest instanceof ArrayBuffer, "the signed Content-Digest has no sha-256");
  return {
    route: `${values.get("@method")} ${values.get("@path")}`,
    query: values.get("@query") ?? "",
    digest: Buffer.from(digest).toString("base64"),
    keyId,
    nonce,
  };
}

function structured<Value>(parse: (field: string) => Value, field: string): Value {
  try {
    return parse(field);
  } catch {
    throw new Violation("the signature base holds a malformed field");
  }
}
