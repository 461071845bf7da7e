import { sharedValue } from "./shared-value.js";

/** A view's address. It lives in the URL's fragment, so project keys and codes reach no access log. */
export interface Route {
  path: string[];
  query: URLSearchParams;
}

type Query = Record<string, string | undefined>;

function readRoute(): Route {
  const [path = "", query] = location.hash.replace(/^#/, "").split(/\?(.*)/);
  try {
    return {
      path: path.split("/").filter(Boolean).map(decodeURIComponent),
      query: new URLSearchParams(query),
    };
  } catch {
    return { path: [path], query: new URLSearchParams() };
  }
}

export const route = sharedValue(readRoute());
addEventListener("hashchange", () => route.set(readRoute()));

/** The link to a view. Empty query values are left out. */
export function href(path: string[], query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value) search.set(name, value);
  return `#/${path.map(encodeURIComponent).join("/")}${search.size > 0 ? `?${search}` : ""}`;
}

export interface NoteRef {
  projectKey: string;
  filePath: string;
}

export function noteHref(note: NoteRef, query?: Query): string {
  return href(["notes", note.projectKey, note.filePath], query);
}

export function sessionHref({ session, person }: { session: string; person?: string }): string {
  return href(["sessions", session], { person });
}

export function go(link: string): void {
  location.hash = link;
}

/** The link to the present view with a changed query. */
export function hrefWith(changes: Query): string {
  const { path, query } = route.get();
  return href(path, { ...Object.fromEntries(query), ...changes });
}

/** The same with changed filters, which take every list back to its first page. */
export function filterHref(filters: Query): string {
  const pages = [...route.get().query.keys()].filter((name) => name.endsWith("page"));
  return hrefWith({ ...Object.fromEntries(pages.map((name) => [name, undefined])), ...filters });
}

/** Follows a link without a step in the browser's history, as each key of a typed filter should. */
export function replace(link: string): void {
  history.replaceState(null, "", link);
  route.set(readRoute());
}

/** One value of the present view's query. It is empty if it is not there. */
export function useParam(name: string): string {
  return route.use().query.get(name) ?? "";
}
