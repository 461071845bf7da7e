import { FIRST } from "./1-first.js";
import { MERGE_AT_ONCE } from "./2-merge-at-once.js";
import { WORKER_TOKENS } from "./3-worker-tokens.js";
import { RENAMES } from "./4-renames.js";
import { REMOTES } from "./5-remotes.js";
import { DELTAS } from "./6-deltas.js";
import { FORGETS } from "./7-forgets.js";
import { VERSION_IDS } from "./8-version-ids.js";
import { CHEAPER_LEAVES } from "./9-cheaper-leaves.js";
import { ROOT_COMMITS } from "./10-root-commits.js";
import { SESSIONS } from "./11-sessions.js";
import { SEARCH } from "./12-search.js";
import { LOG_INDEX } from "./13-log-index.js";
import { PEOPLE } from "./14-people.js";
import { ENDED_SESSIONS } from "./15-ended-sessions.js";

/** Entry n takes a database from format n to n + 1. A released entry never changes. */
export const MIGRATIONS = [
  FIRST,
  MERGE_AT_ONCE,
  WORKER_TOKENS,
  RENAMES,
  REMOTES,
  DELTAS,
  FORGETS,
  VERSION_IDS,
  CHEAPER_LEAVES,
  ROOT_COMMITS,
  SESSIONS,
  SEARCH,
  LOG_INDEX,
  PEOPLE,
  ENDED_SESSIONS,
];
