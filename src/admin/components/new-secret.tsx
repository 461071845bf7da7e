import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { mayHaveBeenDone } from "../errors.js";
import { sharedValue } from "../shared-value.js";
import { Ask, Dialog } from "./dialog.js";
import type { Fields } from "./form.js";
import { Copyable } from "./layout.js";

/** Something that the server gives out once. */
export interface Secret {
  what: string;
  text: string;
  /** What to do with it. */
  advice: ComponentChildren;
}

/** They are kept outside any view, so that an answer which comes after Back or Esc is still shown. */
const undismissed = sharedValue<Secret[]>([]);

addEventListener("beforeunload", (event) => {
  if (undismissed.get().length > 0) event.preventDefault();
});

interface NewSecretProps {
  label: string;
  submit: string;
  create(fields: Fields): Promise<Secret>;
  /** What to do about one that was made, but whose secret never arrived. */
  ifLost: string;
  children: ComponentChildren;
}

/** A button that asks for a new secret's terms. `Secrets` then shows it. */
export function NewSecret({ create, ifLost, children, ...ask }: NewSecretProps) {
  const [isLost, setLost] = useState(false);
  async function run(fields: Fields) {
    try {
      const secret = await create(fields);
      undismissed.set([...undismissed.get(), secret]);
      setLost(false);
    } catch (error) {
      if (mayHaveBeenDone(error)) setLost(true);
      throw error;
    }
  }
  return (
    <Ask {...ask} prominent notDone="Nothing was created." run={run}>
      {children}
      {isLost && (
        <p class="quiet">If the last one is in the list, its secret was lost on the way. {ifLost}</p>
      )}
    </Ask>
  );
}

/** Shows each new secret until Done is pressed. A dialog that closes in any other way opens again. */
export function Secrets() {
  const [secret] = undismissed.use();
  const [openings, setOpenings] = useState(0);
  const isDone = useRef(false);
  if (!secret) return null;

  function onClose() {
    if (isDone.current) undismissed.set(undismissed.get().slice(1));
    isDone.current = false;
    setOpenings(openings + 1);
  }
  return (
    <div onSubmit={() => (isDone.current = true)}>
      <Dialog key={openings} title={`Copy your new ${secret.what}`} submit="Done" onClose={onClose}>
        <p>{secret.advice} The server keeps only its hash, so you will not see it again.</p>
        <Copyable what={`the ${secret.what}`} text={secret.text} />
      </Dialog>
    </div>
  );
}
