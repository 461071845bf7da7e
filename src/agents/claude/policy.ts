import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { claudeHome, type Machine } from "./machine.js";
import { isObject, type JsonObject, policyFiles, readJson } from "./settings.js";

const PATIENCE_MS = 5000;
const PROFILE = "com.anthropic.claudecode.plist";

export interface Policy {
  source: string;
  settings: JsonObject;
  /** Hooks read the policy files too. The other sources would cost them a process, or are only Claude Code's copy. */
  isFollowed: boolean;
}

/** What an organization imposes on Claude Code, by files, its account, device management or the registry. */
export function readPolicies(machine: Machine): Policy[] {
  const fromAccount = join(claudeHome(machine), "remote-settings.json");
  return [
    ...policyFiles(machine).map((source) => ({ source, settings: readJson(source), isFollowed: true })),
    ...[{ source: fromAccount, settings: readJson(fromAccount) }, ...fromSystem(machine)].map((policy) => ({
      ...policy,
      isFollowed: false,
    })),
  ];
}

function fromSystem({ platform, home }: Machine): Omit<Policy, "isFollowed">[] {
  if (platform === "darwin") {
    return [basename(home), ""]
      .map((user) => join("/Library/Managed Preferences", user, PROFILE))
      .filter(existsSync)
      .map((source) => ({
        source,
        settings: printedBy("/usr/bin/plutil", "-convert", "json", "-o", "-", source),
      }));
  }
  const keys =
    platform === "win32" ? ["HKLM", "HKCU"].map((hive) => `${hive}\\SOFTWARE\\Policies\\ClaudeCode`) : [];
  const reg = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "reg.exe");
  return keys.map((source) => ({ source, settings: printedBy(reg, "query", source, "/v", "Settings") }));
}

/** The JSON object in a program's output. Where no policy is set, the program fails. */
function printedBy(program: string, ...args: string[]): JsonObject {
  try {
    const output = execFileSync(program, args, { encoding: "utf8", stdio: "pipe", timeout: PATIENCE_MS });
    const value: unknown = JSON.parse(output.slice(output.indexOf("{")));
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}
