import { useState } from "preact/hooks";
import type { Limits } from "../../../gen/recall/v1/credential_pb.js";
import { parsePatterns } from "../../protocol/project-patterns.js";
import { api } from "../api.js";
import { ChangeAccess } from "./change-access.js";
import { Choice } from "./fields.js";
import type { Fields } from "./form.js";
import { PatternsField } from "./patterns-field.js";

const SCOPES = {
  sync: ["Sync", "Reads and writes notes."],
  admin: ["Admin", "Reads and writes every project, approves devices, makes tokens and reads the log."],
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
      {/* Hidden and not removed, so that they are still filled in when Sync is chosen again. */}
      <fieldset class="limits" aria-label="Limits" hidden={chosen !== "sync"} disabled={chosen !== "sync"}>
        <LimitFields />
      </fieldset>
    </>
  );
}

export function LimitFields({ limits }: { limits?: Limits }) {
  return (
    <>
      <PatternsField
        label="Only these projects"
        name="projects"
        placeholder="Every project"
        initial={limits?.projects}
      />
      <Choice type="checkbox" name="readOnly" label="Read only" defaultChecked={limits?.readOnly} />
    </>
  );
}

export function limitsFrom(fields: Fields) {
  return { projects: parsePatterns(fields("projects")), readOnly: fields("readOnly") !== "" };
}

interface EditLimitsProps {
  id: string;
  name: string;
  limits?: Limits;
  /** What else changes with it. */
  also?: string;
}

export function EditLimits({ id, name, limits, also }: EditLimitsProps) {
  return (
    <ChangeAccess
      label="Limits"
      title={`Change the limits of ${name}`}
      current={limits}
      save={(fields, seen) =>
        api.enrollment.setLimits({ id, limits: limitsFrom(fields), expectedLimits: seen ?? {} })
      }
    >
      {(seen) => (
        <>
          {also && <p>{also}</p>}
          <LimitFields limits={seen} />
        </>
      )}
    </ChangeAccess>
  );
}
