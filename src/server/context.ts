import type { Logger } from "pino";
import type { Clock } from "../platform/clock.js";
import type { Store } from "../store/store.js";
import type { Checkpoints } from "./checkpoints.js";
import type { Config } from "./config.js";
import type { Merges } from "./merges.js";
import type { Timekeeper } from "./timekeeper.js";
import type { Wakeups } from "./wakeups.js";

/** What the parts of one running server share. */
export interface Context {
  config: Config;
  clock: Clock;
  log: Logger;
  store: Store;
  rootTokenSha256: string;
  startedAt: number;
  /** The port in use. Where the setting is 0, so is this until the server listens. */
  port: number;
  /** The nonces of signed requests that are being served, and so may not be on disk yet. */
  reservedNonces: Set<string>;
  /** The error of each maintenance task whose last run failed, by its name. */
  failingTasks: Map<string, unknown>;
  checkpoints: Checkpoints;
  wakeups: Wakeups;
  merges: Merges;
  timekeeper: Timekeeper;
}
