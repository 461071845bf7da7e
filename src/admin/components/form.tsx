import type { ComponentChildren, ComponentProps } from "preact";
import { useId, useState } from "preact/hooks";
import { reload } from "../load.js";
import { Problem } from "./states.js";
import { toast } from "./toast.js";

/** Reads a field of the submitted form, trimmed. An unticked box reads as empty. */
export type Fields = (name: string) => string;

export interface FormProps {
  /** The button's label. */
  submit: string;
  tone?: "primary" | "danger" | "plain";
  /** Does the work. If it throws, the form stays as it is and says why. */
  run(fields: Fields): unknown;
  /** What to say once it is done. */
  done?: string;
  /** Other buttons. */
  beside?: ComponentChildren;
  children?: ComponentChildren;
}

/** Every change goes through one of these, which runs it once at a time and then reloads the page's data. */
export function Form({ submit, tone = "primary", run, done, beside, children }: FormProps) {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: unknown }>({});

  async function send(form: HTMLFormElement) {
    const data = new FormData(form);
    setState({ busy: true });
    try {
      await run((name) => String(data.get(name) ?? "").trim());
      setState({});
      if (done) toast(done);
      reload();
    } catch (error) {
      setState({ error });
    }
  }

  return (
    <form
      class="form"
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) void send(event.currentTarget);
      }}
    >
      {children}
      {error !== undefined && <Problem error={error} />}
      <div class="actions">
        {beside}
        <button type="submit" class={tone} aria-busy={busy}>
          {submit}
        </button>
      </div>
    </form>
  );
}

export function Field({
  label,
  hint,
  ...input
}: { label: string; hint?: ComponentChildren } & ComponentProps<"input">) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        aria-describedby={hint ? `${id}-hint` : undefined}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        {...input}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** A checkbox or a radio button, with its label. */
export function Choice({
  label,
  hint,
  ...input
}: { label: string; hint?: string } & ComponentProps<"input">) {
  return (
    <label class="choice">
      <input {...input} />
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}
