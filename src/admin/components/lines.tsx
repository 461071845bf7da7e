import { useEffect, useMemo, useRef } from "preact/hooks";
import { usePagesOf } from "../pages.js";
import { useParam } from "../route.js";
import { Pager } from "./list.js";

/** More would make a phone slow to scroll. */
const LINES_IN_A_PAGE = 2000;

export interface Line {
  /** Counted from 1. */
  number: number;
  /** Without its line ending. */
  text: string;
}

/** One page of a note's lines: at first that of the line which the URL names. */
export function useLinePages<Item extends Line>(lines: Item[]) {
  const startAt = Math.max(0, Number.parseInt(useParam("line"), 10) - 1 || 0);
  return usePagesOf({ value: lines }, { param: "text-page", pageSize: LINES_IN_A_PAGE, startAt });
}

/** A text, with its lines numbered as search numbers them. */
export function NumberedText({ text }: { text: string }) {
  const lines = useMemo(() => {
    const texts = text.replace(/^\uFEFF|\r?\n$/g, "").split(/\r?\n/);
    return texts.map((text, index) => ({ number: index + 1, text }));
  }, [text]);
  const pages = useLinePages(lines);
  if (text === "") return <p class="padded quiet">The note is empty.</p>;
  return (
    <>
      <Lines lines={pages.value ?? []} widest={lines.length} />
      <Pager {...pages} />
    </>
  );
}

/** The line that the URL names is marked, and brought into view. `widest` is the highest number to leave room for. */
export function Lines({ lines, widest }: { lines: Line[]; widest: number }) {
  const sought = Number(useParam("line"));
  const found = useRef<HTMLElement>(null);
  useEffect(() => {
    found.current?.focus({ preventScroll: true });
    found.current?.scrollIntoView({ block: "center" });
  }, [sought]);

  return (
    <pre class="lines" style={{ "--digits": `${widest}`.length }}>
      {lines.map(({ number, text }) => (
        <span
          key={number}
          data-number={number}
          {...(number === sought && { ref: found, class: "warn", tabIndex: -1 })}
        >
          {`${text}\n`}
        </span>
      ))}
    </pre>
  );
}
