import { useRef, useState } from "preact/hooks";
import { Icon } from "./icon.js";

/** Text to paste elsewhere: a command or a secret. */
export function Copyable({ text, what }: { text: string; what: string }) {
  const code = useRef<HTMLElement>(null);
  const [outcome, setOutcome] = useState<string>();

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      // Browsers give the clipboard to secure pages only.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setOutcome("Selected");
    }
  }

  return (
    <div class="copyable">
      <code ref={code}>{text}</code>
      <button type="button" aria-live="polite" onClick={copy} onBlur={() => setOutcome(undefined)}>
        <Icon name={outcome ? "check" : "copy"} />
        {outcome ?? "Copy"}
        <span class="unseen"> {what}</span>
      </button>
    </div>
  );
}
