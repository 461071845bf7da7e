import type { ActionRule } from "./action.js";
import { CREDENTIAL_ACTIONS } from "./credentials.js";
import { HOST_ACTIONS } from "./host.js";
import { IMPORT_ACTIONS } from "./imports.js";
import { JOB_ACTIONS } from "./jobs.js";
import { NOTE_ACTIONS } from "./notes.js";
import { PASSKEY_ACTIONS } from "./passkeys.js";

const TABLES = {
  ...NOTE_ACTIONS,
  ...CREDENTIAL_ACTIONS,
  ...JOB_ACTIONS,
  ...PASSKEY_ACTIONS,
  ...HOST_ACTIONS,
  ...IMPORT_ACTIONS,
};

export type ActionTable = typeof TABLES;

/** Every action that a log may hold. A new one is an entry in one of the tables above. */
export const ACTIONS = new Map<string, ActionRule>(Object.entries(TABLES));
