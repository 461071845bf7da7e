import { lintSource } from "@secretlint/core";
import { secretLintProfiler } from "@secretlint/profiler";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";

// It keeps every mark that it is given and searches them all for each new one, so a thousand notes take minutes.
secretLintProfiler.mark = () => {};

const PREFIX = "@secretlint/secretlint-rule-";

/** For each rule. Secretlint compares every finding with every other, so thousands would outlast any hook. */
const MAX_FINDINGS = 100;

type Rule = (typeof rules)[number];

/** The rule, but its last report is of the whole note, which then stands for all that it has not listed. */
function bounded(rule: Rule, length: number): Rule {
  return {
    ...rule,
    create(context, options) {
      let findings = 0;
      const report: typeof context.report = (finding) => {
        if (++findings < MAX_FINDINGS) context.report(finding);
        else if (findings === MAX_FINDINGS) context.report({ ...finding, range: [0, length] });
      };
      return rule.create({ ...context, report }, options);
    },
  };
}

const configFor = (content: string) => ({
  rules: rules
    // This one obeys "secretlint-disable" comments, and notes are written by a model.
    .filter(({ meta }) => meta.id !== `${PREFIX}filter-comments`)
    .map((rule) => ({
      id: rule.meta.id,
      rule: bounded(rule, content.length),
      options: { enableIDScanRule: true },
      allowMessageIds: ["AWSAccountID"],
    })),
});

export interface Secret {
  /** Counted from 1. */
  line: number;
  /** The name of the rule that found it, such as `github`. */
  rule: string;
  /** The lines that hold it, without their endings. Never print or store this. */
  passage: string;
}

/** What secretlint's recommended rules find in a note. This module is slow to load. */
export async function findSecrets(note: string): Promise<Secret[]> {
  const content = note.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const { messages } = await lintSource({
    source: { content, filePath: "note.md", ext: ".md", contentType: "text" },
    options: { config: configFor(content), noPhysicFilePath: true },
  });
  // By offset, since secretlint also ends a line at characters where an editor does not.
  let [line, counted] = [1, 0];
  return messages
    .sort((a, b) => a.range[0] - b.range[0])
    .map(({ ruleId, range: [start, end] }) => {
      line += content.slice(counted, start).split("\n").length - 1;
      counted = start;
      const lineEnd = content.indexOf("\n", end);
      const passage = content.slice(content.lastIndexOf("\n", start) + 1, lineEnd < 0 ? undefined : lineEnd);
      return { line, rule: ruleId.replace(PREFIX, ""), passage };
    });
}
