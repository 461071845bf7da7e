import type { ComponentProps } from "preact";
import { useId } from "preact/hooks";
import { Icon } from "./icon.js";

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
