import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { explain } from "../api.js";
import { type Load, reload } from "../load.js";
import { sharedValue } from "../shared-value.js";
import { Icon, type IconName } from "./icon.js";

/** Shows a value once it has loaded, and until then that it is loading or why it failed. */
export function Loaded<Value>({
  load,
  children,
}: {
  load: Load<Value>;
  children(value: NonNullable<Value>): ComponentChildren;
}) {
  const { value, error } = load;
  return (
    <>
      {error !== undefined && (
        <Problem error={error}>
          <button type="button" onClick={reload}>
            Try again
          </button>
        </Problem>
      )}
      {value && children(value)}
      {value === undefined && error === undefined && (
        <div class="loading" role="status" aria-label="Loading">
          <i />
          <i />
          <i />
        </div>
      )}
    </>
  );
}

export function Problem({ error, children }: { error: unknown; children?: ComponentChildren }) {
  return (
    <div class="notice bad" role="alert">
      <Icon name="alert" />
      <p>{explain(error)}</p>
      {children}
    </div>
  );
}

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children: ComponentChildren;
}) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

const SHOWN_MS = 5000;

const shown = sharedValue<{ text: string } | undefined>(undefined);

/** Says that something has been done. */
export function toast(text: string): void {
  shown.set({ text });
}

export function Toast() {
  const message = shown.use();
  useEffect(() => {
    const timer = setTimeout(() => shown.set(undefined), SHOWN_MS);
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
