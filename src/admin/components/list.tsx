import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Pages } from "../pages.js";
import { Icon, type IconName } from "./icon.js";
import { Badge, Card } from "./layout.js";
import { Empty, Loaded } from "./states.js";

interface RowProps {
  icon?: IconName;
  title: string;
  /** Makes the whole row a link. */
  href?: string;
  badges?: ComponentChildren;
  /** Short facts for the second line. Those that are missing are left out. */
  details: ComponentChildren[];
  /** Why it is no longer in use, as "Revoked". This greys the row out, and takes the place of its badges. */
  ended?: string;
  selected?: boolean;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Row({ icon, title, href, badges, details, ended, selected, actions, children }: RowProps) {
  return (
    <li class={ended ? "row past" : "row"}>
      {icon && <Icon name={icon} />}
      <div class="row-text">
        <div class="row-title">
          {href ? (
            <a href={href} aria-current={selected}>
              {title}
            </a>
          ) : (
            <strong>{title}</strong>
          )}
          {ended ? <Badge>{ended}</Badge> : badges}
        </div>
        <div class="details">
          {details.map((detail, index) => detail && <span key={index}>{detail}</span>)}
        </div>
        {children}
      </div>
      {actions && <div class="actions">{actions}</div>}
    </li>
  );
}

interface ListCardProps<Item> {
  title: string;
  pages: Pages<Item>;
  actions?: ComponentChildren;
  /** What stands in for a list without items. */
  empty?: [icon: IconName, title: string, advice: ComponentChildren];
  children(item: Item): ComponentChildren;
}

/** A card with one page of a list. */
export function ListCard<Item>({ title, pages, actions, empty, children }: ListCardProps<Item>) {
  const none = empty && (
    <Empty icon={empty[0]} title={empty[1]}>
      {empty[2]}
    </Empty>
  );
  return (
    <Card title={title} actions={actions}>
      <Loaded load={pages}>{(items) => (items.length > 0 ? <ul>{items.map(children)}</ul> : none)}</Loaded>
      <Pager {...pages} />
    </Card>
  );
}

/** A card's footer. Its buttons are never `disabled`, which would take the focus from them. */
export function Pager({ number, last, previous, next, isPrevious }: Pages<unknown>) {
  const footer = useRef<HTMLElement>(null);
  // A page of another length moves the buttons, perhaps off the screen.
  useLayoutEffect(() => {
    footer.current?.querySelector(":focus")?.scrollIntoView({ block: "nearest" });
  }, [number, isPrevious]);

  if (number === 1 && !next && !previous) return null;
  return (
    <footer ref={footer}>
      <button type="button" aria-disabled={!previous} onClick={previous}>
        Previous
      </button>
      <span class="quiet" aria-live="polite">
        Page {number}
        {last !== undefined && ` of ${last}`}
      </span>
      <button type="button" aria-disabled={!next} onClick={next}>
        Next
      </button>
    </footer>
  );
}
