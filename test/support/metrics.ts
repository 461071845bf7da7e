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

/** Streams are counted once they have ended. */
export async function requestsOf(server) {
  const series = Object.entries(await scrape(server)).filter(([name]) =>
    /^recall_requests_total(?!.*metrics)/.test(name),
  );
  return series.reduce((sum, [, count]) => sum + count, 0);
}
