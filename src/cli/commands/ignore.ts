import type { Command } from "commander";
import { parsePattern, type Rules, readChoices, saveChoices } from "../../agents/claude/choices.js";
import { discoverProjects } from "../../agents/claude/discover.js";
import { type Machine, thisMachine } from "../../agents/claude/machine.js";
import type { Project } from "../../agents/claude/project.js";
import { excludedBy } from "../../agents/claude/rules.js";
import { type CommonOptions, examples } from "../options.js";
import { note, printJson, printTable } from "../terminal.js";

type Options = CommonOptions & { remove?: boolean };

export function define(command: Command): void {
  examples(
    command,
    "recall ignore 'github.com/employer/*'",
    "recall ignore ~/work",
    "recall ignore --remove ~/work",
  )
    .description(
      "Keeps checkouts off the server, by remote or by path, whatever their own settings say. " +
        "With no pattern, lists the rules.",
    )
    .argument("[patterns...]", "a remote, or a path that starts with /, ~ or . ('*' stands for any text)")
    .option("--remove", "drop these rules, also those made by 'recall init --only'")
    .option("--json", "print JSON")
    .action((typed: string[], options: Options) => {
      if (options.remove && typed.length === 0) command.error("error: name the rules to remove");
      return ignore(typed, options);
    });
}

async function ignore(typed: string[], { remove, json }: Options): Promise<void> {
  const machine = thisMachine();
  const patterns = typed.map((text) => parsePattern(text, { cwd: process.cwd(), home: machine.home }));
  const before = readChoices(machine);
  const rules = remove
    ? without(before, patterns)
    : { ignore: [...new Set([...before.ignore, ...patterns])], only: before.only };
  if (patterns.length > 0) await saveChoices(machine, rules);

  if (json) return printJson({ ignore: rules.ignore, only: rules.only });
  printRules(rules, machine);
  if (patterns.length > 0 && !remove) note("Notes that were sent earlier stay on the server.");
  if (before.only.length > 0 && rules.only.length === 0)
    note("With no 'only' rule left, every other project syncs.");
}

function without({ ignore, only }: Rules, patterns: string[]): Rules {
  const unknown = patterns.find((pattern) => !ignore.includes(pattern) && !only.includes(pattern));
  if (unknown) throw new Error(`there is no rule '${unknown}'; 'recall ignore' lists the rules`);
  const kept = (pattern: string) => !patterns.includes(pattern);
  return { ignore: ignore.filter(kept), only: only.filter(kept) };
}

/** With the checkouts that each rule matches, which is how a mistyped one shows. */
function printRules(rules: Rules, machine: Machine): void {
  const { projects } = discoverProjects(machine, { cwd: process.cwd() });
  function row(kind: keyof Rules, pattern: string): string[] {
    const alone = { ignore: [], only: [], [kind]: [pattern] };
    const isExcluded = ({ checkout, remotes }: Project) => excludedBy(alone, checkout, remotes);
    const matches = projects.filter((project) => Boolean(isExcluded(project)) === (kind === "ignore"));
    return [kind, pattern, matches.map(({ root }) => root).join(", ") || "no checkout so far"];
  }
  printTable(
    ["RULE", "PATTERN", "MATCHES"],
    (["ignore", "only"] as const).flatMap((kind) => rules[kind].map((pattern) => row(kind, pattern))),
    "There are no rules: every project syncs.",
  );
}
