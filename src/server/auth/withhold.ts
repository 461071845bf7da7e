import type { DescMessage } from "@bufbuild/protobuf";
import { type Caller, mayRead } from "./access.js";

/**
 * Returns a function that takes out of an answer's lists every item whose `project_key` is beyond the caller's person
 * or grant, or undefined if the answer has no such list. Services start from `readableProjects`, so that their pages
 * and counts are right. This catches one that forgets to, and a grant that shrank while the answer was being made.
 */
export function withholderFor({ fields }: DescMessage) {
  const lists = fields.filter((field) => field.fieldKind === "list" && field.message?.field.projectKey);
  if (lists.length === 0) return undefined;

  return (answer: object, caller: Caller): object => {
    const person = { ...caller, limits: undefined };
    const items = answer as Record<string, { projectKey?: string }[] | undefined>;
    const kept = lists.map(({ localName }) => [
      localName,
      items[localName]?.filter(({ projectKey = "" }) => mayRead(person, projectKey)),
    ]);
    return { ...answer, ...Object.fromEntries(kept) };
  };
}
