import type { ComponentChildren, RenderableProps } from "preact";
import { explain } from "../errors.js";
import { type Load, reload } from "../load.js";
import { Icon, type IconName } from "./icon.js";

interface LoadedProps<Value> {
  load: Load<Value>;
  children(value: NonNullable<Value>): ComponentChildren;
}

/** Shows a value once it has loaded, and until then that it is loading or why it failed. */
export function Loaded<Value>({ load: { value, error }, children }: LoadedProps<Value>) {
  return (
    <>
      {error !== undefined && (
        <Problem error={error}>
          <button type="button" onClick={() => void reload()}>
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

export function Problem({ error, children }: RenderableProps<{ error: unknown }>) {
  return (
    <div class="problem" role="alert">
      <Icon name="alert" />
      <p>{explain(error)}</p>
      {children}
    </div>
  );
}

export function Empty({ icon, title, children }: RenderableProps<{ icon: IconName; title: string }>) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}
