import { shownPath, type Target } from "./state-file.js";

type Entry = string | { path: string };

/**
 * Makes one report of several targets' reports. Their lists are joined, with each path as it is in the project's
 * directory. Any other field comes from the first report that sets it.
 */
export function combine<Report extends object>(reports: [Target, Report][]): Report {
  const combined: Record<string, unknown> = {};
  for (const [target, report] of reports) {
    const show = (entry: Entry) =>
      typeof entry === "string"
        ? shownPath(target, entry)
        : { ...entry, path: shownPath(target, entry.path) };
    for (const [field, value] of Object.entries(report)) {
      if (Array.isArray(value)) combined[field] = [combined[field] ?? [], value.map(show)].flat();
      else combined[field] ||= value;
    }
  }
  return combined as Report;
}
