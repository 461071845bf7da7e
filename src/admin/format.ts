import type { Limits } from "../../gen/recall/v1/credential_pb.js";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../platform/clock.js";

const RELATIVE = new Intl.RelativeTimeFormat("en");
const UNITS = [
  ["day", DAY_MS],
  ["hour", HOUR_MS],
  ["minute", MINUTE_MS],
] as const;

/** As "3 notes". */
export function count(amount: number | bigint, noun: string, plural = `${noun}s`): string {
  return `${amount.toLocaleString("en")} ${Number(amount) === 1 ? noun : plural}`;
}

/** As "5 minutes ago" or "in 2 days", and as a date beyond a month. */
export function relativeTime(at: string): string {
  const ahead = Date.parse(at) - Date.now();
  if (Math.abs(ahead) > 31 * DAY_MS) return new Date(at).toLocaleDateString("en", { dateStyle: "medium" });
  const [unit, ms] = UNITS.find(([, ms]) => Math.abs(ahead) >= ms) ?? [];
  return unit && ms ? RELATIVE.format(Math.round(ahead / ms), unit) : "just now";
}

export function exactTime(at: string): string {
  return new Date(at).toLocaleString("en", { dateStyle: "medium", timeStyle: "medium" });
}

export function size(bytes: number): string {
  return bytes < 1024 ? count(bytes, "byte") : `${(bytes / 1024).toFixed(1)} KiB`;
}

/** The machine that wrote a version. Scripts need not give a name. */
export function writer({ sourceEnv, person }: { sourceEnv: string; person?: string }): string {
  return (sourceEnv || "an unnamed client") + (person ? ` (${person})` : "");
}

/** Enough of a session's id to tell it from others: a UUID's first group, and any other id whole. */
export function shortSession(id: string): string {
  return id.replace(/^([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/, "$1");
}

export function describeLimits(limits: Limits | undefined): string | undefined {
  if (!limits) return undefined;
  return `${limits.readOnly ? "Reads" : "Reads and writes"} ${limits.projects.join(", ") || "every project"}`;
}
