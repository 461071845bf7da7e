import { useEffect, useId, useState } from "preact/hooks";
import { isoTime, MINUTE_MS } from "../../platform/clock.js";
import { api } from "../api.js";
import { ACTION_GROUPS } from "../audit-actions.js";
import { Field } from "../components/fields.js";
import { useProjectKeys } from "../components/patterns-field.js";
import { useLoad } from "../load.js";
import { go, href, route } from "../route.js";
import { usePeople } from "./people.js";

const NAMES = ["device", "project", "note", "session", "person", "action", "since", "until"] as const;

/** The filters as the URL has them. Times are in UTC, so that a link means the same everywhere. */
export type Filters = Record<(typeof NAMES)[number], string>;

export function useFilters(): Filters {
  const { query } = route.use();
  return Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""])) as Filters;
}

/** Reads outnumber all else, so they are shown only when asked for. */
const CHANGES = Object.values(ACTION_GROUPS)
  .flatMap(Object.keys)
  .filter((action) => action !== "pull");

function actionsOf(choice: string): string[] {
  if (choice === "") return CHANGES;
  if (choice === "all") return [];
  return Object.hasOwn(ACTION_GROUPS, choice) ? Object.keys(ACTION_GROUPS[choice] ?? {}) : [choice];
}

export function toRequest({ project, note, action, ...same }: Filters) {
  return { ...same, projectKey: project, filePath: note, actions: actionsOf(action) };
}

/** A time as a `datetime-local` input holds it. */
function toLocal(time: string): string {
  const ms = Date.parse(time);
  return Number.isNaN(ms) ? "" : isoTime(ms - new Date(ms).getTimezoneOffset() * MINUTE_MS).slice(0, 16);
}

export function FilterForm() {
  const applied = useFilters();
  const [draft, setDraft] = useState(applied);
  useEffect(() => setDraft(applied), [JSON.stringify(applied)]);
  const id = useId();
  const projects = useProjectKeys();
  const devices = useLoad(["device names"], () => api.enrollment.listDevices({ everyone: true }), {
    pollMs: false,
  });
  const people = usePeople({ pollMs: false }).value?.map(({ name }) => name) ?? [];

  const set = (name: keyof Filters, value: string) => setDraft((draft) => ({ ...draft, [name]: value }));

  const text = (name: keyof Filters, label: string, suggestions: string[] = []) => (
    <div>
      <Field
        label={label}
        list={`${id}-${name}`}
        value={draft[name]}
        onInput={({ currentTarget }) => set(name, currentTarget.value)}
      />
      <datalist id={`${id}-${name}`}>
        {[...new Set(suggestions)].map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </div>
  );

  /** The input names a minute, and `offsetMs` the moment in it. */
  const time = (name: keyof Filters, label: string, offsetMs: number) => (
    <div class="time">
      <Field
        label={label}
        type="datetime-local"
        max="9999-12-30T00:00"
        value={toLocal(draft[name])}
        onChange={({ currentTarget: { value } }) => set(name, value && isoTime(Date.parse(value) + offsetMs))}
      />
    </div>
  );

  function submit(event: Event) {
    event.preventDefault();
    go(href(["audit"], Object.fromEntries(NAMES.map((name) => [name, draft[name].trim()]))));
  }

  return (
    <search class="card padded">
      <form class="log-filters" onSubmit={submit}>
        {text(
          "device",
          "Device or token",
          devices.value?.devices.map(({ name }) => name),
        )}
        {text("project", "Project", projects.value)}
        {text("note", "Note")}
        {text("session", "Session")}
        {(people.length > 0 || applied.person) && text("person", "Person", people)}
        <div class="field">
          <label for={id}>Action</label>
          <select
            id={id}
            value={draft.action}
            onChange={({ currentTarget }) => set("action", currentTarget.value)}
          >
            <option value="">All changes</option>
            <option value="all">Changes and reads</option>
            {Object.entries(ACTION_GROUPS).map(([group, actions]) => (
              <optgroup key={group} label={group}>
                <option value={group}>{group}: all</option>
                {Object.entries(actions).map(([action, label]) => (
                  <option key={action} value={action}>
                    {label}
                  </option>
                ))}
              </optgroup>
            ))}
          </select>
        </div>
        {time("since", "From", 0)}
        {time("until", "Until", MINUTE_MS - 1)}
        <div class="actions">
          {Object.values(applied).some(Boolean) && (
            <a class="button" href={href(["audit"])}>
              Clear
            </a>
          )}
          <button type="submit" class="primary">
            Filter
          </button>
        </div>
      </form>
    </search>
  );
}
