import type { ComponentChildren, ComponentProps } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { reload } from "../load.js";
import { Icon } from "./icon.js";
import { Problem, toast } from "./states.js";

/** Reads a field of the submitted form, trimmed. An unticked box reads as empty. */
export type Fields = (name: string) => string;

interface FormProps {
  /** The button's label. */
  submit: string;
  tone?: "primary" | "danger" | "plain";
  /** Does the work. If it throws, the form stays as it is and says why. */
  run(fields: Fields): unknown;
  /** What to say once it is done. */
  done?: string;
  /** A second button, which does not submit. */
  beside?: [label: string, onClick: () => void];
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
      class="grid"
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) void send(event.currentTarget);
      }}
    >
      {children}
      {error !== undefined && <Problem error={error} />}
      <div class="actions">
        {beside && (
          <button type="button" onClick={beside[1]}>
            {beside[0]}
          </button>
        )}
        <button type="submit" class={tone} aria-busy={busy}>
          {submit}
        </button>
      </div>
    </form>
  );
}

/** An input's children are its hint. */
type InputProps = ComponentProps<"input"> & { label: string };

export function Field({ label, children: hint, ...input }: InputProps) {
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
export function Choice({ label, children: hint, ...input }: InputProps) {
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

export function SearchInput(input: Omit<ComponentProps<"input">, "type" | "role" | "list">) {
  return (
    <div class="search">
      <Icon name="search" />
      <input type="search" {...input} />
    </div>
  );
}

interface DialogProps extends Omit<FormProps, "run"> {
  title: string;
  /** Without it the dialog only tells the reader something, so it offers no Cancel. */
  run?: FormProps["run"];
  onClose(): void;
}

/** A form in a dialog, which closes once the work is done. */
export function Dialog({ title, run, onClose, ...form }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  // Closing the element, rather than just removing it, hands the focus back to where it was.
  const close = () => dialog.current?.close();

  async function runAndClose(fields: Fields) {
    await run?.(fields);
    close();
  }

  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      <Form {...form} run={runAndClose} beside={run && ["Cancel", close]} />
    </dialog>
  );
}

interface AskProps extends FormProps {
  /** The label of the button that opens the dialog. */
  label: string;
  /** That button's name for screen readers, where several have one label. */
  name?: string;
  /** It is the main thing to do in this view. */
  prominent?: boolean;
  /** The dialog's heading, where it differs from the label. */
  title?: string;
}

/** A button whose work is done only once a dialog has been confirmed or filled in. */
export function Ask({ label, name, prominent, title = label, ...form }: AskProps) {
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
      {open && <Dialog {...form} title={title} onClose={() => setOpen(false)} />}
    </>
  );
}

interface AskToEndProps extends Omit<FormProps, "submit"> {
  verb?: string;
  name: string;
}

/** A row's button for taking something away. Its children say what that will do. */
export function AskToEnd({ verb = "Revoke", name, ...form }: AskToEndProps) {
  const action = `${verb} ${name}`;
  return <Ask label={verb} name={action} title={`${action}?`} submit={verb} tone="danger" {...form} />;
}
