import { isHookProgramCurrent } from "../../claude/hook-program.js";
import { hasHooks } from "../../claude/hook-settings.js";
import { thisMachine } from "../../claude/machine.js";
import { findProject } from "../../claude/project.js";
import { readJson } from "../../claude/read-file.js";
import { localSettingsFile, sharedSettingsFile, userSettingsFile } from "../../claude/settings.js";
import { type Finding, ok, problem } from "./finding.js";

/** Whether a Claude Code session started here would sync. */
export async function checkHooks(): Promise<Finding[]> {
  const machine = thisMachine();
  const { checkout, root, memoryOn } = findProject(process.cwd(), machine);
  const files = [userSettingsFile(machine), sharedSettingsFile(checkout.top), localSettingsFile(root)];
  const installed = files.find(hasHooks);
  const disabled = [...files, machine.policyFile].find((file) => readJson(file).disableAllHooks === true);

  const faults = [
    !installed && "they are not installed, or not all of them; run 'recall init'",
    installed &&
      !(await isHookProgramCurrent(machine.env)) &&
      "the program that they run is missing, or from another version; run 'recall init'",
    disabled && `${disabled} switches all hooks off; remove disableAllHooks there, or run 'recall watch'`,
    !memoryOn &&
      "Claude Code's memory is off here; remove autoMemoryEnabled and CLAUDE_CODE_DISABLE_AUTO_MEMORY from its settings",
  ].filter((fault) => typeof fault === "string");
  return faults.length > 0
    ? faults.map((fault) => problem("hooks", fault))
    : [ok("hooks", `installed in ${installed}`)];
}
