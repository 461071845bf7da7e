import { useState } from "preact/hooks";
import { Choice, Field } from "./fields.js";
import type { Fields } from "./form.js";

const SCOPES = {
  sync: ["Sync", "Reads and writes notes."],
  admin: ["Admin", "Also approves devices, makes tokens and reads the log."],
  worker: ["Worker", "Combines clashing edits from the queue, and nothing else."],
} as const;

/** A choice of scope, with the limits that only `sync` can have. */
export function ScopeFields() {
  const [chosen, setChosen] = useState("sync");
  return (
    <>
      <fieldset>
        <legend>Scope</legend>
        {Object.entries(SCOPES).map(([scope, [label, meaning]]) => (
          <Choice
            key={scope}
            type="radio"
            name="scope"
            value={scope}
            checked={scope === chosen}
            onChange={() => setChosen(scope)}
            label={label}
          >
            {meaning}
          </Choice>
        ))}
      </fieldset>
      {chosen === "sync" && <LimitFields />}
    </>
  );
}

export function LimitFields() {
  return (
    <>
      <Field label="Only these projects" name="projects" placeholder="Every project">
        Separate them with commas. A * stands for any text, as in acme/*.
      </Field>
      <Choice type="checkbox" name="readOnly" label="Read only" />
    </>
  );
}

export function limitsFrom(fields: Fields) {
  const projects = fields("projects")
    .split(",")
    .map((pattern) => pattern.trim());
  return { projects: projects.filter(Boolean), readOnly: fields("readOnly") !== "" };
}
