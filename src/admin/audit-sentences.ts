import type { FoundEntry } from "../../gen/recall/v1/audit_service_pb.js";
import { count, exactTime } from "./format.js";
import { href, noteHref } from "./route.js";

/** What every leaf has, whatever its version and action. */
export interface Leaf {
  at: string;
  action: string;
  actor: { kind: string; id?: string; name?: string; tag?: string; person?: string };
  // biome-ignore lint/suspicious/noExplicitAny: `audit/actions/` has the shapes, but cannot be loaded in a browser.
  subject: Record<string, any>;
}

/** Something that a user has named. It leads to that thing's view, if there is one. */
interface Name {
  text: string;
  link?: string;
}

/** Plain words, and names. */
export type Phrase = (string | Name)[];

/** A tag for templates, whose values are phrases or parts of them. One that is missing or false is left out. */
function say(
  words: TemplateStringsArray,
  ...values: (Phrase | Phrase[number] | false | undefined)[]
): Phrase {
  return words.flatMap((word, index) => [word, values[index] || []].flat());
}

const named = (text: string, link?: string): Name => ({ text, link });
const project = (key: string) => named(key, href(["notes", key]));
const person = (name: string) => named(name, href(["people"], { q: name }));
const whose = (name?: string) => name && say` of ${person(name)}`;

/** A device, a token or an authkey. Its id says which. */
function credential(id: string, name?: string): Name {
  const view = id.startsWith("dev_") ? "devices" : id.startsWith("tok_") ? "tokens" : "authkeys";
  return named(name || id, href([view], { q: id }));
}

type Subject = Leaf["subject"];

const device = (s: Subject) => say`the device ${credential(s.device_id, s.name)}${whose(s.person)}`;
const token = (s: Subject) => say`the token ${credential(s.token_id, s.name)}`;
const authkey = (s: Subject) => say`the authkey ${credential(s.authkey_id, s.tag)}`;
/** The server calls one that was given no name "passkey". */
const passkey = ({ name }: Subject, link?: string) =>
  name === "passkey" ? say`${named("a passkey", link)}` : say`the passkey ${named(name, link)}`;

const reach = (readOnly: boolean, patterns: string[], none: string) =>
  say`${readOnly ? "reading" : "reading and writing"} ${patterns.length > 0 ? named(patterns.join(", ")) : none}`;
const limits = ({ limits }: Subject) =>
  limits && say`, for ${reach(limits.read_only, limits.projects, "every project")}`;
const grant = ({ team, read_only }: Subject) =>
  team.length > 0 ? say`${reach(read_only, team, "")} with the team` : say`their own notes only`;

/** What the actor did. `note` names the leaf's note and its project. */
type Predicate = (subject: Subject, note: Phrase) => Phrase;

function pushed(s: Subject, note: Phrase): Phrase {
  if (s.history_only) return say`added a text to the history of ${note}`;
  const outcome = s.merge_job
    ? ", and it clashed with another edit"
    : s.merged && ", merged with another edit";
  if (s.renamed_from) return say`renamed ${named(s.renamed_from)} to ${note}${outcome}`;
  return say`wrote ${note}${outcome}`;
}

function settled({ state, stored_sha256 }: Subject, note: Phrase): Phrase {
  if (state === "failed") return say`gave up the job for ${note}`;
  if (state !== "done") return say`ended a try at the job for ${note}, which waits for another`;
  return stored_sha256
    ? say`settled a clash in ${note}`
    : say`finished the job for ${note} without changing it`;
}

const renamedProject: Predicate = (s) => say`renamed the project ${named(s.from)} to ${project(s.to)}`;
const removedProject: Predicate = (s) => say`removed the project ${named(s.project_key)}`;
const restoredProject: Predicate = (s) =>
  say`restored the project ${project(s.project_key)} from ${named(s.source)}`;

const PREDICATES: Record<string, Predicate> = {
  push: pushed,
  delete: (s, note) =>
    s.renamed_to ? say`moved ${note} away, to ${named(s.renamed_to)}` : say`deleted ${note}`,
  restore: (s, note) =>
    s.deleted
      ? say`deleted ${note}, to go back to a time before it`
      : say`restored an earlier text of ${note}`,
  undo: (s, note) =>
    say`took back ${count(s.reverts.length, "edit")} of ${note}${s.deleted && ", which deleted it"}`,
  file_set: (s, note) => say`set ${note}${s.deleted && " as deleted"}`,
  forget: (s) => say`erased ${count(s.erased.length, "text")} for good`,

  pull: (s) => say`read ${project(s.project_key)}`,
  project_link: (s) => say`linked ${project(s.project_key)} to ${named(s.remote)}`,
  project_carry: (s) =>
    s.from === s.to
      ? say`went back to using ${project(s.from)}`
      : say`carried the notes of ${project(s.from)} on to ${project(s.to)}`,
  project_rename: renamedProject,
  project_remove: removedProject,
  project_restore: restoredProject,
  project_reopen: (s) => say`let the name ${project(s.project_key)} be used again`,
  admin_rename: renamedProject,
  admin_remove: removedProject,
  admin_restore: restoredProject,

  approve: (s) => say`approved ${device(s)} with the ${s.scope} scope${limits(s)}`,
  enroll: (s) => say`enrolled ${device(s)}${limits(s)}`,
  deny: (s) => say`denied the machine ${named(s.name)}`,
  revoke: (s) => say`revoked ${device(s)}`,
  device_rename: (s) => say`renamed the device ${named(s.former_name)} to ${credential(s.device_id, s.name)}`,
  sweep: (s) => say`removed the idle device ${named(s.name)}`,
  limits_set: (s) => say`changed the limits of ${credential(s.id)}${limits(s)}`,
  authkey_create: (s) => say`created ${authkey(s)}${limits(s)}`,
  authkey_revoke: (s) =>
    say`revoked ${authkey(s)}${s.revoke_devices && ` and ${count(s.revoked_devices.length, "device")} that it had enrolled`}`,
  token_create: (s) => say`created ${token(s)} with the ${s.scope} scope${limits(s)}`,
  token_revoke: (s) => say`revoked ${token(s)}`,
  root_token_rotate: () => say`replaced the root token`,
  device_import: (s) => say`imported ${device(s)}`,
  authkey_import: (s) => say`imported ${authkey(s)}`,

  person_invite: (s) => say`invited ${person(s.person)}, for ${grant(s)}`,
  person_join: (s) => say`let ${person(s.person)} join, with the device ${credential(s.device_id, s.name)}`,
  person_limit: (s) => say`changed the grant of ${person(s.person)} to ${grant(s)}`,
  person_remove: (s) => say`removed ${person(s.person)}, with all their devices, authkeys and tokens`,
  space_erase: (s) => say`erased the notes of ${person(s.person)}`,

  job_claim: (s, note) => say`began try ${`${s.attempt}`} at the job for ${note}`,
  job_result: settled,
  job_release: (_, note) => say`handed back the job for ${note}`,
  job_retry: (_, note) => say`retried the job for ${note}`,
  job_import: (_, note) => say`imported a job for ${note}`,
  evaluate: () => say`asked for an evaluation`,

  passkey_add: (s) => say`added ${passkey(s, href(["passkeys"]))}`,
  passkey_remove: (s) => say`removed ${passkey(s)}`,
  passkey_reset: (s) => say`reset the passkeys, removing ${`${s.passkeys_removed}`}`,
  bootstrap_code: () => say`issued a code for the first passkey`,
  sessions_end: (s) => say`signed out ${count(s.ended, "other browser")}`,

  start: (s) => say`started, at version ${named(s.version)}`,
  clock_correct: (s) => say`set its dates back to ${exactTime(s.now)}, after the clock had been ahead`,
  database_restore: (s) => say`restored the database from ${named(s.source)}`,
  import: (s) => say`imported ${named(s.source)}`,
};

const NAMELESS_ACTORS: Record<string, string> = {
  operator: "The root token",
  session: "The owner, signed in with a passkey,",
  server: "The server",
  host: "A host command",
};

function actorOf({ kind, id, name, tag, person }: Leaf["actor"]): Phrase {
  if (!id) return [NAMELESS_ACTORS[kind] ?? kind];
  return say`${kind !== "device" && `The ${kind} `}${credential(id, name ?? tag)}${whose(person)}`;
}

/** A leaf as a sentence. Its note has the name that it had then, and leads to where the note is today. */
export function sentenceOf({ action, actor, subject }: Leaf, found: FoundEntry): Phrase {
  const path = named(subject.file_path, found.filePath ? noteHref(found) : undefined);
  const key = named(subject.project_key, found.projectKey ? href(["notes", found.projectKey]) : undefined);
  const note = subject.file_path ? say`${path} in ${key}` : say`an evaluation`;
  return say`${actorOf(actor)} ${PREDICATES[action]?.(subject, note) ?? `recorded ${action}`}.`;
}
