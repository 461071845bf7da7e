import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { matchesPattern } from "../../protocol/pattern.js";
import { teamProjectIn } from "../../protocol/people.js";
import { formatPatterns, parsePatterns } from "../../protocol/project-patterns.js";
import { orRefusal, Refusal } from "../../protocol/refusal.js";
import { api } from "../api.js";
import { explain } from "../errors.js";
import { count } from "../format.js";
import { useLoad } from "../load.js";
import { loadAll } from "../pages.js";
import { Field } from "./fields.js";

const MAX_NAMED = 5;

export function useProjectKeys() {
  const load = async () =>
    (await loadAll("projects", api.sync.listProjects)).map(({ projectKey }) => projectKey);
  return useLoad(["project keys"], load, { pollMs: false });
}

interface PatternsFieldProps {
  label: string;
  name: string;
  initial?: string[];
  /** What an empty field means. */
  placeholder: string;
  children?: ComponentChildren;
}

/** A list of project patterns, with what each of them matches. `parsePatterns` reads it. */
export function PatternsField({ initial = [], children, ...field }: PatternsFieldProps) {
  const [text, setText] = useState(formatPatterns(initial));
  const keys = useProjectKeys().value;
  const patterns = orRefusal(() => parsePatterns(text));

  function describe(pattern: string, keys: string[]) {
    // A pattern for a project covers its team notes too.
    const matches = keys.filter((key) =>
      [key, teamProjectIn(key) ?? key].some((name) => matchesPattern(pattern, name)),
    );
    const more = matches.length > MAX_NAMED ? ` and ${count(matches.length - MAX_NAMED, "other")}` : "";
    return (
      <li key={pattern} class={matches.length === 0 ? "unmatched" : undefined}>
        <code>{pattern}</code> matches {matches.slice(0, MAX_NAMED).join(", ") || "no project yet"}
        {more}
      </li>
    );
  }

  return (
    <div>
      <Field
        {...field}
        value={text}
        aria-invalid={patterns instanceof Refusal}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
      >
        {children} Separate them with commas or spaces. A * stands for any text, as in acme/*.
      </Field>
      <div class="matches" aria-live="polite">
        {patterns instanceof Refusal ? (
          <p class="failure">{explain(patterns)}</p>
        ) : (
          keys && <ul>{patterns.map((pattern) => describe(pattern, keys))}</ul>
        )}
      </div>
    </div>
  );
}
