import { useEffect } from "preact/hooks";
import { sharedValue } from "../shared-value.js";
import { Icon } from "./icon.js";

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
