import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { MINUTE_MS } from "../../platform/clock.js";
import { exactTime, relativeTime } from "../format.js";
import { sharedValue } from "../shared-value.js";
import { Icon } from "./icon.js";

export type Links = [label: string, href: string][];

function anchors(links: Links, current?: string) {
  return links.map(([label, link]) => (
    <a key={link} href={link} aria-current={link === current ? "page" : undefined}>
      {label}
    </a>
  ));
}

export interface PageProps {
  title: string;
  about?: ComponentChildren;
  /** The views above this one. */
  trail?: Links;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** One view. Its heading takes the focus, so that a screen reader says where a link has led. */
export function Page({ title, about, trail, actions, children }: PageProps) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Recall`;
    heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);

  return (
    <>
      <header class="page-head">
        <div>
          {trail && (
            <nav class="trail" aria-label="Breadcrumb">
              {anchors(trail)}
            </nav>
          )}
          <h1 ref={heading} tabIndex={-1}>
            {title}
          </h1>
          {about && <p class="quiet">{about}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </>
  );
}

export function Card(props: { title: string; actions?: ComponentChildren; children: ComponentChildren }) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{props.title}</h2>
        {props.actions && <div class="actions">{props.actions}</div>}
      </header>
      {props.children}
    </section>
  );
}

export function Tabs({ label, links, current }: { label: string; links: Links; current: string }) {
  return (
    <nav class="tabs" aria-label={label}>
      {anchors(links, current)}
    </nav>
  );
}

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** Keeps "just now" from standing for hours in a view whose data has not changed. */
const minutes = sharedValue(0);
setInterval(() => minutes.set(minutes.get() + 1), MINUTE_MS);

/** `label` says what happened then, as in "Added 2 days ago". */
export function Time({ at, label }: { at: string; label?: string }) {
  minutes.use();
  return (
    <>
      {label && `${label} `}
      <time dateTime={at} title={exactTime(at)}>
        {relativeTime(at)}
      </time>
    </>
  );
}

/** Terms and their values. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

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
