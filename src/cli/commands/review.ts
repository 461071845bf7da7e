import type { Command } from "commander";
import { describeFinding, type Finding } from "../../agents/review/findings.js";
import { applyIndexFixes, type IndexFix, planIndexFixes } from "../../agents/review/fix-index.js";
import { checkNotes, type Review, reviewNotes } from "../../agents/review/review.js";
import { withOwnKey } from "../../client/workspace/pairing.js";
import { statusOf } from "../../client/workspace/status.js";
import { syncWorkspace } from "../../client/workspace/sync.js";
import { INDEX, type Workspace } from "../../client/workspace/workspace.js";
import { count } from "../../platform/text.js";
import { hunkJson } from "../json.js";
import { examples } from "../options.js";
import { hunksBetween, printPatch } from "../patch.js";
import { endSync } from "../report.js";
import { checkoutOf, findWorkspace, flagsFor, type TargetOptions, targetOptions } from "../target.js";
import { confirm, note, printJson, say, warn } from "../terminal.js";

type Options = TargetOptions & { fix?: boolean };

/** `--json` has them all. */
const MAX_SHOWN = 50;

export function define(command: Command): void {
  targetOptions(examples(command, "recall review", "recall review --fix"))
    .description(
      "Finds notes that contradict or repeat each other, paths that the checkout no longer has, and faults of the " +
        "index, and says who wrote each. It calls no model, and exits 1 if it finds anything.",
    )
    .option("--fix", "mend dead and missing index lines, after a preview; no note is changed")
    .option("--dry-run", "with --fix, only show the preview")
    .option("-y, --yes", "with --fix, do not ask")
    .option("--json", "print JSON")
    .action(async (options: Options) => {
      const { fix, dryRun, yes, json } = options;
      if (dryRun && !fix) command.error("error: --dry-run goes with --fix; without that nothing is changed");
      if (fix && json && !yes && !dryRun) command.error("error: --fix --json needs --yes or --dry-run");
      const workspace = withOwnKey(findWorkspace(options));
      const checkout = checkoutOf(workspace);
      const fixes = fix ? planIndexFixes(workspace, checkNotes(workspace, checkout).findings) : undefined;
      if (fixes) await mend(workspace, fixes, options);

      const review = await reviewNotes(workspace, checkout);
      if (review.findings.length > 0) process.exitCode = 1;
      if (json) printJson({ ...review, fixes: fixes?.map(fixJson) });
      else print(review, options);
    });
}

async function mend(workspace: Workspace, fixes: IndexFix[], options: Options): Promise<void> {
  if (fixes.length === 0) return note("There is no index line to mend.");
  for (const fix of options.json ? [] : fixes)
    printPatch(fix.index.path, `${fix.index.path} (mended)`, hunksOf(fix));
  if (options.dryRun) return;
  await confirm(`Change ${fixes.map(({ index }) => index.path).join(" and ")} like this?`, options);
  await applyIndexFixes(workspace, fixes);
  // A directory that has never synced is not uploaded as a side effect.
  if (!statusOf(workspace).lastSyncAt) return;
  await syncWorkspace(workspace).then(
    (report) => endSync(workspace, report, options),
    (error) => warn(`this will go with the next sync: ${error.message}`),
  );
}

function hunksOf({ index, before = "", after }: IndexFix) {
  const hunks = hunksBetween(before, after);
  if (!hunks) throw new Error(`too much of ${index.path} would change to show it; mend it by hand`);
  return hunks;
}

const fixJson = (fix: IndexFix) => ({ path: fix.index.path, hunks: hunksOf(fix).map(hunkJson) });

function print({ findings, notes, limits }: Review, options: Options): void {
  for (const finding of findings.slice(0, MAX_SHOWN)) {
    for (const [at, line] of [...describeFinding(finding), ""].entries())
      say(line, at === 0 ? "bold" : undefined);
  }
  const more = findings.length > MAX_SHOWN ? ` These are the first ${MAX_SHOWN}, and --json has all.` : "";
  const remedy =
    !options.fix && findings.some(isOfIndex)
      ? ` 'recall review --fix${flagsFor(options)}' mends the index.`
      : "";
  const found = findings.length > 0 ? count(findings.length, "finding") : "Nothing amiss";
  say(`${found} in ${count(notes, "note")}.${more}${remedy}`);
  for (const limit of limits) note(limit);
}

const isOfIndex = ({ kind, places }: Finding) =>
  kind === "unlisted" || (kind === "dead_link" && places[0].path.endsWith(INDEX));
