import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { explain, mayHaveBeenDone, reasonOf } from "../errors.js";
import { reload } from "../load.js";
import { clearToast, dismiss, notify, toast } from "./notices.js";
import { Problem } from "./states.js";

/** Reads a field of the submitted form, trimmed. An unticked box reads as empty. */
export type Fields = (name: string) => string;

export interface FormProps {
  /** The button's label. */
  submit: string;
  /** That button's name for screen readers, where several have one label. */
  submitName?: string;
  /** What the form is for, to head a failure that is shown after the form has gone. */
  about?: string;
  tone?: "primary" | "danger" | "plain";
  /**
   * Does the work. If it throws, the form stays as it is and says why. If the answer was lost and the fields are sent
   * again unchanged, this same function runs again with the same `requestId`, whatever has loaded since.
   */
  run(fields: Fields, requestId: string): unknown;
  /** What to say once it is done. */
  done?: string;
  /** What to say after a refusal's reason. False for a form that changes nothing, such as one that signs in. */
  notDone?: string | false;
  /** A second button, which does not submit. */
  beside?: [label: string, onClick: () => void];
  children?: ComponentChildren;
}

interface Attempt {
  id: string;
  run: FormProps["run"];
  data: FormData;
}

/** What a form remembers between tries, and after it has left the screen. */
interface Memory {
  isBusy?: boolean;
  isGone?: boolean;
  /** The last try whose answer was lost. */
  lost?: Attempt;
  /** The failure on screen, as a notice would give it. */
  notice?: string;
  /** What the last try was for. Forms in two views may have one title, and act on different things. */
  subject: string;
}

/** The notice that each form left behind, by its view and what it was about. A later success withdraws it. */
const leftBehind = new Map<string, string>();

/**
 * Every change goes through one of these, which runs it once at a time and then reloads the page's data. A failure
 * outlives the form: if its dialog is closed, its row goes or the reader is signed out, it becomes a notice.
 */
export function Form(props: FormProps) {
  const { submit, submitName, about = submitName ?? submit, tone = "primary", beside, children } = props;
  const [{ busy, failure }, setState] = useState<{ busy?: boolean; failure?: string }>({});
  const memory = useRef<Memory>({ subject: "" }).current;

  function leaveNotice() {
    if (!memory.isGone || !memory.notice) return;
    leftBehind.set(memory.subject, memory.notice);
    const { lost } = memory;
    notify(memory.notice, "bad", lost && (() => void send(lost.data)));
  }
  useLayoutEffect(
    () => () => {
      memory.isGone = true;
      leaveNotice();
    },
    [],
  );

  async function send(data: FormData) {
    const { lost } = memory;
    const isRepeat = lost && JSON.stringify([...lost.data]) === JSON.stringify([...data]);
    const attempt = isRepeat ? lost : { id: newId(), run: props.run, data };
    if (!memory.isGone) memory.subject = `${location.hash} ${about}`;
    Object.assign(memory, { isBusy: true, notice: undefined });
    setState({ busy: true });
    clearToast();
    try {
      await attempt.run((name) => String(data.get(name) ?? "").trim(), attempt.id);
      memory.lost = undefined;
      dismiss(leftBehind.get(memory.subject) ?? "");
      if (props.done) toast(props.done);
      // Until then the form still offers what has just been done.
      await reload();
      setState({});
    } catch (error) {
      const failure = describeFailure(error, props, lost !== undefined);
      memory.lost = mayHaveBeenDone(error) ? attempt : undefined;
      if (props.notDone !== false) memory.notice = `${about.replace(/\?$/, "")}: ${failure}`;
      setState({ failure });
      leaveNotice();
      // It may have been done all the same, or refused because the view was old.
      void reload();
    }
    memory.isBusy = false;
  }

  return (
    <form
      class="grid"
      onSubmit={(event) => {
        event.preventDefault();
        if (!memory.isBusy) void send(new FormData(event.currentTarget));
      }}
    >
      {children}
      {failure && <Problem error={failure} />}
      <div class="actions">
        {beside && (
          <button type="button" onClick={beside[1]}>
            {beside[0]}
          </button>
        )}
        <button type="submit" class={tone} aria-label={submitName} aria-busy={busy} onClick={ignoreSecondTap}>
          {submit}
        </button>
      </div>
    </form>
  );
}

/** By the second tap of a double tap, the next row's button may have moved under the finger. */
function ignoreSecondTap(event: MouseEvent): void {
  if (event.detail > 1) event.preventDefault();
}

function describeFailure(
  error: unknown,
  { notDone = "Nothing was changed." }: FormProps,
  followsLoss: boolean,
): string {
  if (notDone === false) return explain(error);
  if (mayHaveBeenDone(error)) {
    const cause = reasonOf(error) ? explain(error) : "The server's answer was lost.";
    return `${cause} This may or may not have been done.`;
  }
  return `${explain(error)} ${followsLoss ? "The try before this one may have been done." : notDone}`;
}

/** Not `randomUUID`, which browsers give to secure pages only. */
function newId(): string {
  return crypto.getRandomValues(new BigUint64Array(2)).join("-");
}
