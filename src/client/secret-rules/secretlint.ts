import { lintSource } from "@secretlint/core";
import { secretLintProfiler } from "@secretlint/profiler";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { Finding } from "./finding.js";
import { isPlaceholderKey } from "./placeholders.js";

// It keeps every mark that it is given and searches them all for each new one, so a thousand notes take minutes.
secretLintProfiler.mark = () => {};

type Rule = (typeof rules)[number];

const nameOf = ({ meta }: Rule) => meta.id.replace("@secretlint/secretlint-rule-", "");

const LEFT_OUT = [
  // It obeys "secretlint-disable" comments, and notes are written by a model.
  "filter-comments",
  // These two know a few schemes only. url-passwords.ts does their work.
  "basicauth",
  "database-connection-string",
];

/** What secretlint's recommended rules find, less the placeholders. */
export async function runSecretlint(content: string): Promise<Finding[]> {
  const findings: Finding[] = [];

  /** The rule reports to us, because secretlint would compare each of its findings with every other. */
  const overheard = (rule: Rule): Rule => ({
    ...rule,
    create(context, options) {
      const report: typeof context.report = ({ message, range: [start, end] }) => {
        // A message's first value is the key itself, which the range does not always cover.
        const [key] = Object.values(message.data ?? {});
        if (message.messageId !== "AWSAccountID" && !(typeof key === "string" && isPlaceholderKey(key)))
          findings.push({ rule: nameOf(rule), start, end });
      };
      return rule.create({ ...context, report }, options);
    },
  });

  const config = {
    rules: rules
      .filter((rule) => !LEFT_OUT.includes(nameOf(rule)))
      .map((rule) => ({ id: rule.meta.id, rule: overheard(rule), options: { enableIDScanRule: true } })),
  };
  await lintSource({
    source: { content, filePath: "note.md", ext: ".md", contentType: "text" },
    options: { config, noPhysicFilePath: true },
  });
  return findings;
}
