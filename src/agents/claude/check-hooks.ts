import { isHookProgramCurrent, tryLauncher } from "./hook-program.js";
import { hasAnyHook, hasHooks, readHooks } from "./hooks.js";
import type { Machine } from "./machine.js";
import { scrubbedCredentials } from "./obstacles.js";
import { readPolicies } from "./policy.js";
import type { Project } from "./project.js";
import { localSettingsFile, readJson, readOrSkip, sharedSettingsFile, userSettingsFile } from "./settings.js";

const INSTEAD = "or keep 'recall watch' running instead";

/** The settings file that has the hooks, and all that would keep a session in this checkout from syncing. */
export async function checkHooks(
  project: Project,
  machine: Machine,
): Promise<{ file?: string; faults: string[]; warning?: string }> {
  const { checkout, root, memoryOn } = project;
  const repository = [sharedSettingsFile(checkout.top), localSettingsFile(root)];
  const own = [userSettingsFile(machine), ...repository.filter((file) => !readOrSkip(file).faults)];
  const policies = readPolicies(machine);
  const managed = policies.filter(({ isFollowed }) => isFollowed).map(({ source }) => source);
  const installed = [...managed, ...own].filter(hasHooks);
  const file = installed.find((source) => readHooks(source).missing.length === 0) ?? installed[0];
  const { start, missing = [] } = file ? readHooks(file) : {};
  const isCurrent = await isHookProgramCurrent(machine.env);
  const trial = start && isCurrent ? tryLauncher(start, machine) : {};
  const sources = [...own.map((source) => ({ source, settings: readJson(source) })), ...policies];

  const disabled = sources.find(({ settings }) => settings.disableAllHooks === true);
  const fenced = policies.find(({ settings }) => settings.allowManagedHooksOnly === true);
  const moved = policies.find(({ settings, isFollowed }) => !isFollowed && settings.autoMemoryDirectory);
  const faults = [
    !file && "they are not installed; run 'recall init'",
    missing.length > 0 &&
      `${file} lacks the hook for ${missing.join(", ")}; run 'recall init${file === repository[0] ? " --repo" : ""}'`,
    file && !isCurrent && "the program that they run is missing, or from another version; run 'recall init'",
    trial.fault,
    disabled && `${disabled.source} switches all hooks off; remove disableAllHooks there, ${INSTEAD}`,
    fenced &&
      !policies.some(({ settings }) => hasAnyHook(settings)) &&
      `${fenced.source} sets allowManagedHooksOnly, so they never run; have your administrator add them to that policy, ${INSTEAD}`,
    moved &&
      !own.some((source) => readJson(source).autoMemoryDirectory === moved.settings.autoMemoryDirectory) &&
      `${moved.source} sets autoMemoryDirectory, which they do not see; give it the same value in ${own[0]}`,
    scrubbedCredentials(project),
    !memoryOn &&
      "Claude Code's memory is off here; remove autoMemoryEnabled and CLAUDE_CODE_DISABLE_AUTO_MEMORY from its settings",
    ...project.faults,
  ];
  return { file, faults: faults.filter((fault) => typeof fault === "string"), warning: trial.warning };
}
