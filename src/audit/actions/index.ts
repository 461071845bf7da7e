import type { ActionRule } from "./action.js";
import { CREDENTIAL_ACTIONS, PASSKEY_ACTIONS } from "./credentials.js";
import { HOST_ACTIONS, IMPORT_ACTIONS } from "./host.js";
import { JOB_ACTIONS, NOTE_ACTIONS } from "./notes.js";
import { PEOPLE_ACTIONS } from "./people.js";

const TABLES = {
  ...NOTE_ACTIONS,
  ...CREDENTIAL_ACTIONS,
  ...PEOPLE_ACTIONS,
  ...JOB_ACTIONS,
  ...PASSKEY_ACTIONS,
  ...HOST_ACTIONS,
  ...IMPORT_ACTIONS,
};

type ActionTable = typeof TABLES;

/** The subject of each action. A writer must give its keys in the order of its entry. */
export type Subjects = { [A in keyof ActionTable]: ReturnType<ActionTable[A]["subject"]["parse"]> };

export type Action = keyof Subjects;

/** A change, before the writer has given it a place in the log. */
export type AuditEvent = { [A in Action]: { action: A; subject: Subjects[A] } }[Action];

/** Every action that a log may hold. A new one is an entry in one of the tables above. */
export const ACTIONS = new Map<string, ActionRule>(Object.entries(TABLES));
