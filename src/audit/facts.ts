import type { Leaf } from "./leaf.js";

type Kind = "action" | "project" | "path" | "rename" | "credential" | "person" | "session";

/** One thing that a leaf can be found by, such as `project acme/app`. */
export type Fact = `${Kind} ${string}`;

/** Some of the log: the leaves from `start` up to `end` that have a fact out of each group. */
export interface Selection {
  start: number;
  end: number;
  groups: Fact[][];
}

/** The actions whose `from` and `to` are project keys. */
const MOVES_PROJECT = /^(project|admin)_/;

/** The log's index holds these. If they change for leaves that exist, a migration must empty it. */
export function factsOf({ action, actor, subject }: Leaf): Set<Fact> {
  const facts = new Set<Fact>([`action ${action}`]);
  function add(kind: Kind, ...values: unknown[]) {
    for (const value of values.flat()) if (value && typeof value === "string") facts.add(`${kind} ${value}`);
  }

  add("project", subject.project_key, subject.projects);
  if (MOVES_PROJECT.test(action)) add("project", subject.from, subject.to);

  add("path", subject.file_path);
  if (subject.renamed_from) add("rename", subject.renamed_from, subject.file_path);

  if ("id" in actor) add("credential", actor.id, "name" in actor ? actor.name : actor.tag);
  add("credential", subject.device_id, subject.token_id, subject.authkey_id, subject.tag, subject.id);
  add("credential", subject.devices, subject.revoked_devices);
  // Passkeys have names too.
  if (subject.device_id ?? subject.token_id ?? subject.user_code)
    add("credential", subject.name, subject.former_name);

  add("person", "person" in actor && actor.person, subject.person);
  add("session", subject.session);
  return facts;
}

export function isSelected(leaf: Leaf, selections: Selection[]): boolean {
  const facts = factsOf(leaf);
  return selections.some(
    ({ start, end, groups }) =>
      leaf.seq >= start && leaf.seq < end && groups.every((group) => group.some((fact) => facts.has(fact))),
  );
}
