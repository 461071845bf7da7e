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

export function go(link: string): void {
  location.hash = link;
}

/** Changes the present view's filters, without a step in the browser's history. */
export function setQuery(changes: Query): void {
  const { path, query } = route.get();
  history.replaceState(null, "", href(path, { ...Object.fromEntries(query), ...changes }));
  route.set(readRoute());
}
