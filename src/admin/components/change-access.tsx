import { type ComponentChildren, Fragment } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { reasonOf } from "../errors.js";
import { Dialog } from "./dialog.js";
import type { Fields } from "./form.js";

interface ChangeAccessProps<Access> {
  /** The label of the button that opens the dialog. */
  label: string;
  title: string;
  /** The limits or the grant, as last loaded. */
  current: Access;
  save(fields: Fields, seen: Access): Promise<unknown>;
  /** The fields, filled in. */
  children(seen: Access): ComponentChildren;
}

/**
 * A dialog that edits limits or a grant. Its fields hold still while newer values load behind it, and a save names
 * those that they began with. If the server refuses that as stale, the fields begin again with the newer ones.
 */
export function ChangeAccess<Access>({ label, title, current, save, children }: ChangeAccessProps<Access>) {
  const [opened, setOpened] = useState<{ seen: Access; isStale?: boolean }>();
  const key = JSON.stringify(opened?.seen);
  const mustRefill = opened?.isStale && key !== JSON.stringify(current);
  useLayoutEffect(() => {
    if (mustRefill) setOpened({ seen: current });
  }, [mustRefill]);

  async function run(fields: Fields, seen: Access) {
    try {
      await save(fields, seen);
    } catch (error) {
      if (reasonOf(error) === "stale_limits") setOpened((opened) => opened && { ...opened, isStale: true });
      throw error;
    }
  }

  return (
    <>
      <button
        type="button"
        aria-label={title}
        aria-haspopup="dialog"
        onClick={() => setOpened({ seen: current })}
      >
        {label}
      </button>
      {opened && (
        <Dialog
          title={title}
          submit="Save"
          done={`${label} changed`}
          run={(fields) => run(fields, opened.seen)}
          onClose={() => setOpened(undefined)}
        >
          <Fragment key={key}>{children(opened.seen)}</Fragment>
        </Dialog>
      )}
    </>
  );
}
