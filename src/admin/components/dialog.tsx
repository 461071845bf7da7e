import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Form, type FormProps } from "./form.js";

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
