import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { exactTime, relativeTime } from "../format.js";

type Links = [label: string, href: string][];

interface PageProps {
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
              {trail.map(([label, link]) => (
                <a key={link} href={link}>
                  {label}
                </a>
              ))}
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
      {links.map(([text, link]) => (
        <a key={link} href={link} aria-current={link === current ? "page" : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Time({ at }: { at: string }) {
  return (
    <time dateTime={at} title={exactTime(at)}>
      {relativeTime(at)}
    </time>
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
