/** Scrapes a server, and returns each series' value by its name and labels. */
export async function scrape(server) {
  const { text } = await server.http("GET /metrics");
  return Object.fromEntries(
    [...text.matchAll(/^(\w.*) (\S+)$/gm)].map(([, series, value]) => [
      series,
      Number(value.replace("Inf", "Infinity")),
    ]),
  );
}
