// A Windows machine can have checkouts and no git command, since GitHub Desktop and Visual Studio keep theirs to
// themselves. There the settings are read from the files, but only if they are too plain to mean anything else to git.
import { readText } from "../../platform/files.js";
import { NoAnswer } from "./ask.js";

export interface Setting {
  file: string | undefined;
  /** As git lists it, such as `remote.origin.url`. */
  key: string;
  value: string;
}

const SECTION = /^\[([a-z\d-]+)(?: +"([^"\\]*)")?\]$/i;
const PAIR = /^([a-z][a-z\d-]*)\s*(?:=\s*(.*))?$/i;
const ABOUT_REMOTES = /^(remote\..*\.(push)?url|url\..*insteadof|core\.sshcommand)$/;
/** No quote or comment, and no escape but the doubled backslash of a Windows path. */
const PLAIN_VALUE = /^([^"\\#;]|\\\\)*$/;

/** The settings in one of git's files that bear on remotes. Throws `NoAnswer` if it takes git to be sure of them. */
export function readPlainSettings(file: string): Setting[] {
  const unsure = () => new NoAnswer(`git is not on the PATH, and it takes git to read ${file}`);
  const settings: Setting[] = [];
  let section = "";
  for (const line of (readText(file) ?? "").split("\n").map((each) => each.trim())) {
    if (/^([#;]|$)/.test(line)) continue;
    const [, kind, name] = SECTION.exec(line) ?? [];
    if (kind) {
      section = kind.toLowerCase() + (name === undefined ? "" : `.${name}`);
      continue;
    }
    const [, variable, value = ""] = PAIR.exec(line) ?? [];
    const goesOn = value.replaceAll("\\\\", "").endsWith("\\");
    if (!variable || goesOn || section.startsWith("include")) throw unsure();
    const key = `${section}.${variable.toLowerCase()}`;
    if (!ABOUT_REMOTES.test(key)) continue;
    if (!PLAIN_VALUE.test(value)) throw unsure();
    settings.push({ file, key, value: value.replaceAll("\\\\", "\\") });
  }
  return settings;
}
