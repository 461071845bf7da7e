import { lintSource } from "@secretlint/core";
import { secretLintProfiler } from "@secretlint/profiler";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";

// It keeps every mark that it is given and searches them all for each new one, so a thousand notes take minutes.
secretLintProfiler.mark = () => {};

const PREFIX = "@secretlint/secretlint-rule-";

const config = {
  rules: rules
    // This one obeys "secretlint-disable" comments, and notes are written by a model.
    .filter(({ meta }) => meta.id !== `${PREFIX}filter-comments`)
    .map((rule) => ({
      id: rule.meta.id,
      rule,
      options: { enableIDScanRule: true },
      allowMessageIds: ["AWSAccountID"],
    })),
};

export interface Secret {
  /** Counted from 1. */
  line: number;
  /** The name of the rule that found it, such as `github`. */
  kind: string;
  /** The lines that hold it, without their endings. Never print or store this. */
  passage: string;
}

/** What secretlint's recommended rules find in a note. This module is slow to load. */
export async function findSecrets(note: string): Promise<Secret[]> {
  const content = note.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  const { messages } = await lintSource({
    source: { content, filePath: "note.md", ext: ".md", contentType: "text" },
    options: { config, noPhysicFilePath: true },
  });
  const lines = messages.length > 0 ? content.split("\n") : [];
  return messages.map(({ ruleId, loc }) => ({
    line: loc.start.line,
    kind: ruleId.replace(PREFIX, ""),
    passage: lines.slice(loc.start.line - 1, loc.end.line).join("\n"),
  }));
}
