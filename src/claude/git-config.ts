import { dirname, resolve } from "node:path";
import { expandHome } from "./machine.js";
import { readText } from "./read-file.js";

/** Git's own limit, which also ends a cycle. */
const MAX_INCLUDE_DEPTH = 10;

const SECTION = /\[(?<section>[\w.-]+)(?:\s+"(?<subsection>(?:[^"\\\n]|\\.)*)")?\]/;
const VARIABLE = /(?<name>[a-z][\w-]*)[ \t]*=(?<value>(?:[^"\\\n#;]|\\[\s\S]|"(?:[^"\\\n]|\\[\s\S])*")*)/;
const TOKEN = new RegExp(`[#;].*|${SECTION.source}|${VARIABLE.source}|[\\w-]+`, "gi");

export interface GitSetting {
  /** In lowercase, as `name` is. */
  section: string;
  subsection: string;
  name: string;
  value: string;
}

/** The settings in a git config file, in order. Follows `include`, but not `includeIf`. */
export function readGitConfig(file: string, home: string, depth = 0): GitSetting[] {
  const settings: GitSetting[] = [];
  let section = "";
  let subsection = "";
  for (const { groups = {} } of (readText(file) ?? "").replaceAll("\r\n", "\n").matchAll(TOKEN)) {
    if (groups.section) {
      section = groups.section.toLowerCase();
      subsection = (groups.subsection ?? "").replace(/\\(.)/g, "$1");
    } else if (groups.name) {
      const name = groups.name.toLowerCase();
      const value = (groups.value ?? "").trim().replace(/"|\\\n|\\(.)/g, "$1");
      if (section === "include" && name === "path" && depth < MAX_INCLUDE_DEPTH) {
        settings.push(...readGitConfig(resolve(dirname(file), expandHome(value, home)), home, depth + 1));
      } else {
        settings.push({ section, subsection, name, value });
      }
    }
  }
  return settings;
}
