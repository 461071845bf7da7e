import { useEffect } from "preact/hooks";
import { SECOND_MS } from "../../platform/clock.js";
import { sharedValue } from "../shared-value.js";
import { Icon } from "./icon.js";

const TOAST_MS = 5 * SECOND_MS;

interface Notice {
  text: string;
  tone: "warn" | "bad";
  /** Repeats a request whose answer was lost. */
  retry?(): void;
}

const toasted = sharedValue<{ text: string } | undefined>(undefined);
const notices = sharedValue<Notice[]>([]);

/** Says, for a moment, that something went as the reader expected. */
export function toast(text: string): void {
  toasted.set({ text });
}

/** So that it is not taken for the outcome of whatever comes next. */
export function clearToast(): void {
  toasted.set(undefined);
}

/** Says that something did not. It stays until it is dismissed, in every view and while signed out. */
export function notify(text: string, tone: Notice["tone"] = "warn", retry?: Notice["retry"]): void {
  clearToast();
  dismiss(text);
  notices.set([...notices.get(), { text, tone, retry }]);
}

export function dismiss(text: string): void {
  notices.set(notices.get().filter((notice) => notice.text !== text));
}

export function Notices() {
  return (
    <div class="notices">
      {notices.use().map(({ text, tone, retry }) => (
        <div key={text} class={`problem ${tone}`} role="alert">
          <Icon name="alert" />
          <p>{text}</p>
          {retry && (
            <button
              type="button"
              onClick={() => {
                dismiss(text);
                retry();
              }}
            >
              Try again
            </button>
          )}
          <button type="button" onClick={() => dismiss(text)}>
            Dismiss
          </button>
        </div>
      ))}
    </div>
  );
}

export function Toast() {
  const message = toasted.use();
  useEffect(() => {
    const timer = setTimeout(clearToast, TOAST_MS);
    return () => clearTimeout(timer);
  }, [message]);

  return (
    <div class="toast" role="status">
      {message && (
        <p>
          <Icon name="check" />
          {message.text}
        </p>
      )}
    </div>
  );
}
