// On the server a member's keys start with `@NAME/`. This is the one place where a client adds that and takes it off
// again, so no other code, saved file or message has it, and nobody types it.
import { keyInSpace, teamProjectIn, withoutSpace } from "../protocol/people.js";
import type { RecallClient } from "../sdk/client.js";
import type { RecallError } from "../sdk/recall-error.js";

/** The fields of the API that hold keys. A test keeps this list whole. */
export const KEY_FIELDS = ["projectKey", "projectKeys", "carriedFrom", "carriedTo"];

/** A key as the server has it. The team's are the same for everyone, and an empty one means every project. */
function serverKey(person: string, key: string): string {
  return key === "" || teamProjectIn(key) !== undefined ? key : keyInSpace(person, key);
}

/** A copy of a message in which `change` has been given each text, with the name of its field. */
function mapTexts<T>(value: T, change: (text: string, field: string, parent: object) => string): T {
  function map(item: unknown, field: string, parent: object): unknown {
    if (typeof item === "string") return change(item, field, parent);
    if (Array.isArray(item)) return item.map((each) => map(each, field, parent));
    if (item === null || typeof item !== "object" || item instanceof Uint8Array) return item;
    return Object.fromEntries(Object.entries(item).map(([name, each]) => [name, map(each, name, item)]));
  }
  return map(value, "", {}) as T;
}

/** A request as the server must get it from that person. */
export const toServer = <Request>(person: string, request: Request) =>
  mapTexts(request, (text, field) => (KEY_FIELDS.includes(field) ? serverKey(person, text) : text));

/** An answer as that person reads it. */
export function fromServer<Answer>(person: string, answer: Answer): Answer {
  return mapTexts(answer, (text, field, parent) => {
    // Only a refusal's `renamedTo` is a key. A file's is a path.
    if (KEY_FIELDS.includes(field) || (field === "renamedTo" && "reason" in parent))
      return withoutSpace(person, text);
    return field === "message" ? text.replaceAll(keyInSpace(person, ""), "") : text;
  });
}

type Call = (request: object, options?: object) => Promise<object> | AsyncIterable<object>;

/** The client for a member, to whom it looks as if the server had their keys alone. The owner's is unchanged. */
export function inOwnSpace(client: RecallClient, person: string): RecallClient {
  if (!person) return client;

  function rethrow(error: RecallError): never {
    const { reason, message, renamedTo } = error;
    throw Object.assign(error, fromServer(person, { reason, message, renamedTo }));
  }
  async function* read(messages: AsyncIterable<object>) {
    try {
      for await (const message of messages) yield fromServer(person, message);
    } catch (error) {
      rethrow(error as RecallError);
    }
  }
  const translate =
    (call: Call): Call =>
    (request, options) => {
      const answer = call(toServer(person, request), options);
      return answer instanceof Promise
        ? answer.then((done) => fromServer(person, done), rethrow)
        : read(answer);
    };

  // The other services name no project to a member.
  const calls = Object.entries(client.sync).map(([name, call]) => [name, translate(call as Call)]);
  return { ...client, sync: Object.fromEntries(calls) };
}
