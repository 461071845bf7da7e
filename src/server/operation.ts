import type {
  DescMessage,
  DescMethod,
  DescService,
  Message,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import type { Transaction } from "../store/transaction.js";
import { type Caller, type Rule, ruleOf } from "./auth/access.js";
import { withholderFor } from "./auth/withhold.js";

/** One request, as a service sees it, whichever protocol brought it. */
export interface Call {
  readonly caller: Caller;
  /** The client's address as the rate limiter counts it. */
  readonly address: string;
  /** It came over a plain route, whose clients cannot page. */
  readonly plain: boolean;
  /** Aborts when the caller goes away. */
  readonly signal: AbortSignal;
  header(lowercaseName: string): string | undefined;
  setHeader(name: string, value: string): void;
  /** Writes in the caller's name. The credential is checked again under the write lock, so revocation is immediate. */
  write<T>(run: (tx: Transaction) => T): Promise<T>;
  /** Throws unless the credential, as it is now, still allows this call. */
  recheck(): void;
  /** Marks a device as seen, unless its last mark will still be under a minute old in `nextInMs`. */
  keepAlive(nextInMs: number): Promise<void>;
}

type Handler<Method> = Method extends {
  methodKind: infer Kind;
  input: infer Input extends DescMessage;
  output: infer Output extends DescMessage;
}
  ? Kind extends "unary"
    ? (
        request: MessageShape<Input>,
        call: Call,
      ) => MessageInitShape<Output> | Promise<MessageInitShape<Output>>
    : (request: MessageShape<Input>, call: Call) => AsyncIterable<MessageInitShape<Output>>
  : never;

export type Handlers<Service extends DescService> = {
  [Name in keyof Service["method"]]: Handler<Service["method"][Name]>;
};

/** The one implementation of an RPC, and its access rule. Every protocol and plain route ends here. */
export interface Operation {
  method: DescMethod;
  rule: Rule;
  run(request: Message, call: Call): unknown;
}

export function findOperation(operations: Operation[], method: DescMethod): Operation {
  const operation = operations.find((candidate) => candidate.method === method);
  if (!operation) throw new Error(`${method.name} has no operation`);
  return operation;
}

export function operationsOf<Service extends DescService>(
  service: Service,
  handlers: NoInfer<Handlers<Service>>,
  rule: (method: DescMethod) => Rule = ruleOf,
): Operation[] {
  return service.methods.map((method) => ({
    method,
    rule: rule(method),
    run: withholding(method, handlers[method.localName] as Operation["run"]),
  }));
}

function withholding(method: DescMethod, run: Operation["run"]): Operation["run"] {
  const withhold = method.methodKind === "unary" && withholderFor(method.output);
  if (!withhold) return run;
  return async (request, call) => {
    const answer = (await run(request, call)) as object;
    // What a write has committed is told, whatever has become of its credential since.
    if (!ruleOf(method).writes) call.recheck();
    return withhold(answer, call.caller);
  };
}
