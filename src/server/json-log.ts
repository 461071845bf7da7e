import { type Logger, pino } from "pino";
import { isoTime } from "../platform/clock.js";

/** Past this, lines are dropped, so that a slow reader of the log cannot stall or bloat the server. */
const MAX_UNWRITTEN_BYTES = 16 * 1024 * 1024;

let last = { ms: 0, field: "" };

/** As pino's `isoTime`, but formatted once for all the answers of one commit. */
function timestamp(): string {
  const ms = Date.now();
  if (ms !== last.ms) last = { ms, field: `,"time":"${isoTime(ms)}"` };
  return last.field;
}

/** Logs to stdout. Lines that cannot be written, as on a full disk, wait for the next one and stop nothing. */
export function jsonLog(level: string): Logger {
  const destination = pino.destination({ sync: false, maxLength: MAX_UNWRITTEN_BYTES });
  destination.on("error", () => {});
  // At exit, pino would try a failing write for ever.
  destination.once("error", () => process.prependListener("exit", () => destination.destroy()));
  // Only a write that fits makes it try again.
  destination.on("drop", () => destination.write(""));
  const formatters = { level: (level: string) => ({ level }) };
  return pino({ level, base: undefined, timestamp, formatters }, destination);
}
