import type { CallOptions } from "@connectrpc/connect";
import { type Clock, systemClock } from "../platform/clock.js";
import type { Reason } from "../protocol/refusal.js";
import { refuseUnknownOptions } from "./misspellings.js";
import { notesOf, type ProjectNotes, type ProjectOptions } from "./project.js";
import { RecallError } from "./recall-error.js";
import type { Services } from "./services.js";

/** What a device or a token may do: use notes, also manage credentials, or take merge jobs. */
export type Scope = "sync" | "admin" | "worker";

/** A server's notes by project, with the generated clients beneath. Every call rejects with a `RecallError`. */
export interface RecallClient extends Omit<Services, "sync" | "enrollment"> {
  /** The notes under a key such as `acme/app`. Asks nothing of the server: a project starts with its first note. */
  project(key: string, options?: ProjectOptions): ProjectNotes;
  sync: TypedClient<Services["sync"]>;
  enrollment: TypedClient<Services["enrollment"]>;
}

/** The protos declare scopes and reasons as strings. These types name their values, and change nothing that runs. */
type TypedClient<Client> = {
  [Name in keyof Client]: Client[Name] extends (request: infer Request) => Promise<infer Answer>
    ? (request: TypedRequest<Request>, options?: CallOptions) => Promise<TypedAnswer<Answer>>
    : Client[Name];
};

type TypedRequest<Request> = "scope" extends keyof Request ? Request & { scope?: Scope } : Request;

type TypedAnswer<Value> = Value extends string | number | bigint | boolean | Uint8Array | undefined
  ? Value
  : { [Field in keyof Value]: TypedField<Field, Value[Field]> };

type TypedField<Field, Value> = Value extends string
  ? Field extends "scope"
    ? Scope
    : Field extends "reason"
      ? Reason
      : Value
  : TypedAnswer<Value>;

export interface ClientOptions extends Pick<ProjectOptions, "session"> {
  clock?: Clock;
}

export function withProjects(
  services: Services,
  { clock = systemClock, session: usual }: ClientOptions,
): RecallClient {
  const closing = new AbortController();
  let isCapable = false;

  async function requireWrites(signal: AbortSignal | undefined): Promise<void> {
    if (isCapable) return;
    const { capabilities } = await services.status.getDiscovery({}, { signal });
    isCapable = capabilities?.writes !== undefined;
    // Protobuf skips the fields that it does not know, so such a server would merge the text into the note instead.
    if (!isCapable)
      throw new RecallError(
        "server_outdated",
        "this server cannot set or append to a note; upgrade the server",
      );
  }

  const context = { sync: services.sync, clock, closed: closing.signal, requireWrites };
  return {
    ...(services as Omit<RecallClient, "project">),
    project(projectKey, { sourceEnv, session = usual, ...unknown } = {}) {
      refuseUnknownOptions(unknown, ["sourceEnv", "session"]);
      return notesOf({ ...context, projectKey, sourceEnv, session });
    },
    close() {
      closing.abort();
      services.close();
    },
  };
}
