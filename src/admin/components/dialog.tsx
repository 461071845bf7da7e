import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Form, type FormProps } from "./form.js";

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

  const runAndClose: FormProps["run"] = async (...attempt) => {
    await run?.(...attempt);
    close();
  };

  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      <Form about={title} {...form} run={runAndClose} beside={run && ["Cancel", close]} />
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

/**
 * A button whose work is done only once a dialog has been confirmed or filled in. The work is `run` as it was when the
 * dialog opened, so that it acts on what the reader saw, and not on what has loaded behind the dialog since.
 */
export function Ask({ label, name, prominent, title = label, ...form }: AskProps) {
  const [opened, setOpened] = useState<Pick<FormProps, "run">>();
  return (
    <>
      <button
        type="button"
        class={prominent ? "primary" : undefined}
        aria-label={name}
        aria-haspopup="dialog"
        onClick={() => setOpened({ run: form.run })}
      >
        {label}
      </button>
      {opened && <Dialog {...form} {...opened} title={title} onClose={() => setOpened(undefined)} />}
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
  const notDone = `Nothing was ${verb.toLowerCase().replace(/e?$/, "ed")}.`;
  return (
    <Ask
      label={verb}
      name={action}
      title={`${action}?`}
      submit={verb}
      tone="danger"
      notDone={notDone}
      {...form}
    />
  );
}
