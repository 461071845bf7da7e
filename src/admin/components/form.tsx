import type { ComponentChildren, ComponentProps } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { reload } from "../load.js";
import { Problem, toast } from "./states.js";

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

interface DialogProps {
  title: string;
  onClose(): void;
  /** Closing through `close` hands the focus back to where it was. */
  children(close: () => void): ComponentChildren;
}

export function Dialog({ title, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children(() => dialog.current?.close())}
    </dialog>
  );
}

interface AskProps extends FormProps {
  /** The label of the button that opens the dialog. */
  label: ComponentChildren;
  /** That button's name for screen readers, where several have one label. */
  name?: string;
  /** It is the main thing to do in this view. */
  prominent?: boolean;
  title: string;
}

/** A button whose work is done only once a dialog has been confirmed or filled in. */
export function Ask({ label, name, prominent, title, run, ...form }: AskProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button
        type="button"
        class={prominent ? "primary" : undefined}
        aria-label={name}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        {label}
      </button>
      {open && (
        <Dialog title={title} onClose={() => setOpen(false)}>
          {(close) => (
            <Form
              {...form}
              run={async (fields) => {
                await run(fields);
                close();
              }}
              beside={
                <button type="button" onClick={close}>
                  Cancel
                </button>
              }
            />
          )}
        </Dialog>
      )}
    </>
  );
}

/** A row's button for taking something away, such as "Revoke". Its children say what that will do. */
export function AskToEnd({
  verb,
  name,
  ...form
}: { verb: string; name: string } & Omit<FormProps, "submit">) {
  return (
    <Ask
      label={verb}
      name={`${verb} ${name}`}
      title={`${verb} ${name}?`}
      submit={verb}
      tone="danger"
      {...form}
    />
  );
}
