import type { Message } from "@bufbuild/protobuf";
import { invalid } from "../../protocol/refusal.js";
import type { Origin, Transaction } from "../../store/transaction.js";
import { authorize, type Rule } from "../auth/access.js";
import type { Credential } from "../auth/authenticate.js";
import type { Context } from "../context.js";
import type { Call } from "../operation.js";
import type { Exchange } from "./exchange.js";

interface CallParts {
  exchange: Exchange;
  credential: Credential;
  rule: Rule;
  request: Message;
  body: Buffer;
  address: string;
  plain: boolean;
  signal: AbortSignal | undefined;
}

/** Throws unless the rule lets this caller make this request. */
export function createCall({ store }: Context, parts: CallParts): Call {
  const { exchange, credential, rule, request, address, plain } = parts;
  const { signed } = credential;

  function check() {
    const caller = credential.identify();
    authorize(caller, rule, request);
    return caller;
  }

  let caller = check();
  const origin: Origin = {
    actor: caller.actor,
    request: signed?.forLeaf(keptBody(parts), plain ? undefined : exchange.contentType),
  };

  function asCaller<T>(tx: Transaction, run: (tx: Transaction) => T): T {
    caller = check();
    const value = run(tx);
    signed?.spend(tx, { inLeaf: tx.hasRecorded() });
    return value;
  }

  return {
    get caller() {
      return caller;
    },
    address,
    plain,
    get signal() {
      return parts.signal ?? exchange.signal;
    },
    header: exchange.header,
    setHeader: (name, value) => exchange.response.setHeader(name, value),
    async write(run) {
      const value = await store.write(origin, (tx) => asCaller(tx, run));
      signed?.committed();
      return value;
    },
    recheck() {
      caller = check();
    },
    keepAlive: async (nextInMs) => signed?.keepAlive(nextInMs),
  };
}

/** The body as a leaf keeps it, so that anyone can check offline that the change is the one that was signed. */
function keptBody({ exchange, rule, body, plain }: CallParts): string | null {
  if (!rule.manages) return null;
  if (plain) return body.toString();
  const compressed = exchange.contentType.startsWith("application/grpc")
    ? body[0] !== 0
    : (exchange.header("content-encoding") ?? "identity") !== "identity";
  if (compressed)
    throw invalid("a signed call that manages credentials is kept in the log; send it uncompressed");
  return body.toString("base64");
}
