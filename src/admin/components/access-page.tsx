import type { ComponentChildren } from "preact";
import type { Load } from "../load.js";
import { usePagesOf } from "../pages.js";
import { filterHref, href, replace, useParam } from "../route.js";
import { SearchInput } from "./fields.js";
import type { IconName } from "./icon.js";
import { Badge, Page, type PageProps, Tabs } from "./layout.js";
import { ListCard } from "./list.js";

const TITLES = ["Devices", "Authkeys", "Tokens", "People"] as const;

/** One of the views of who has access, with tabs that lead to the others. */
export function AccessPage({ children, ...page }: PageProps & { title: (typeof TITLES)[number] }) {
  const linkTo = (title: string) => href([title.toLowerCase()]);
  return (
    <Page {...page}>
      <Tabs
        label="Access"
        links={TITLES.map((title) => [title, linkTo(title)])}
        current={linkTo(page.title)}
      />
      {children}
    </Page>
  );
}

interface AccessListsProps<Item> {
  /** What is listed, in the plural. */
  noun: string;
  load: Load<Item[]>;
  /** The titles of the two lists. */
  titles: [live: string, ended: string];
  hasEnded(item: NoInfer<Item>): unknown;
  /** What a search looks in. */
  textsOf(item: Item): (string | undefined)[];
  /** For a server that has no live one. */
  empty: [icon: IconName, title: string, advice: ComponentChildren];
  children(item: Item): ComponentChildren;
}

/** Case and accents make no difference to a search. */
const fold = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** A search, the live items that it finds, and apart from them those that have ended. */
export function AccessLists<Item>(props: AccessListsProps<Item>) {
  const { noun, load, titles, hasEnded, textsOf, empty, children } = props;
  const search = useParam("q");
  const words = fold(search).split(/\s+/);
  const found = load.value?.filter((item) => {
    const text = fold(textsOf(item).join(" "));
    return words.every((word) => text.includes(word));
  });
  const [live = [], ended = []] = [found?.filter((item) => !hasEnded(item)), found?.filter(hasEnded)];
  const livePages = usePagesOf({ value: found && live, error: load.error });
  const endedPages = usePagesOf({ value: ended }, { param: "ended-page" });

  return (
    <>
      {(search || Boolean(load.value?.length)) && (
        <search class="toolbar">
          <SearchInput
            aria-label={`Search ${noun}`}
            placeholder={`Search ${noun}`}
            value={search}
            onInput={({ currentTarget }) => replace(filterHref({ q: currentTarget.value }))}
          />
        </search>
      )}
      {!(search && live.length === 0 && ended.length > 0) && (
        <ListCard
          title={titles[0]}
          pages={livePages}
          actions={live.length > 0 && <Badge>{live.length}</Badge>}
          empty={search ? ["search", `No ${noun} match`, "Try another name, or a part of one."] : empty}
        >
          {children}
        </ListCard>
      )}
      {ended.length > 0 && (
        <ListCard title={titles[1]} pages={endedPages} actions={<Badge>{ended.length}</Badge>}>
          {children}
        </ListCard>
      )}
    </>
  );
}

/** Whose a credential is. The owner's says nothing. */
export function Whose({ person }: { person?: string }) {
  return (
    <>
      Belongs to <a href={href(["people"], { q: person })}>{person}</a>
    </>
  );
}

/** Leads to all that a credential or a person did, and that was done to it. */
export function Activity({
  name,
  filter,
}: {
  name: string;
  filter: { device: string } | { person: string };
}) {
  return (
    <a href={href(["audit"], filter)} aria-label={`Activity of ${name}`}>
      Activity
    </a>
  );
}
