/** Returns a server's origin, the one spelling under which it is known. Throws, with a remedy, if it is unfit. */
export function parseServerUrl(text = "", { allowCleartext = false } = {}): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new TypeError(
      "the server's URL must start with https:// or http://, as in https://recall.example.com",
    );
  }
  if (url.href !== `${url.origin}/`) {
    throw new TypeError(`the server's URL takes no path, query or password; use ${url.origin}`);
  }
  if (url.protocol === "http:" && !allowCleartext && !isLoopback(url)) {
    throw new TypeError(
      `${url.origin} would carry notes and credentials in cleartext; use https, or allow it with --allow-cleartext (allowCleartext in the SDK)`,
    );
  }
  return url.origin;
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}
