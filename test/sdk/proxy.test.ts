import test from "ava";
import { proxyFor } from "../../src/sdk/proxy.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";
import { answerWith, startRelay } from "./relay.js";

test("a proxy is used for other hosts, and never sees what is meant for loopback", async (t) => {
  const server = await startServer(t);
  const proxy = await startRelay(t, server.url, [answerWith(404)]);
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
  process.env.HTTP_PROXY = proxy.url;

  await server.client({ token: server.token }).sync.listProjects({});
  t.deepEqual(proxy.seen, []);

  const remote = server.client(undefined, { url: "http://recall.invalid", allowCleartext: true });
  await refused(t, remote.status.getHealth({}), "bad_response");
  t.like(proxy.seen, [{ host: "recall.invalid" }]);
});

test("NO_PROXY covers a domain with what is under it, an address or a network", (t) => {
  const cases = {
    "https://recall.corp.test": {
      direct: [
        "corp.test",
        ".corp.test",
        "CORP.Test.",
        "recall.corp.test",
        ".recall.corp.test",
        "*",
        "*.corp.test",
        " a.test , corp.test ",
        "a.test corp.test",
        ",,test",
        "corp.test:443",
      ],
      proxied: [
        "",
        ",",
        ".",
        "orp.test",
        "corp",
        "www.corp.test",
        "corp.test.org",
        "corp.test:8443",
        "10.0.0.0/8",
      ],
    },
    "http://corp.test.:8787": { direct: ["corp.test", ".corp.test:8787"], proxied: ["corp.test:80"] },
    "https://10.1.2.3": {
      direct: ["10.1.2.3", "10.1.2.3:443", "10.0.0.0/8", "10.1.2.2/31", "::1,10.1.9.9/16"],
      proxied: ["2.3", "10.1.2.30", "10.1.2.0/31", "10.0.0.0/33", "10.0.0.0/x", "10.0.0.0/", "::/0"],
    },
    "https://[fd00::1:443]": {
      direct: ["fd00::1:443", "FD00:0::1:443", "[fd00::1:443]", "[fd00::1:443]:443", "fd00::/8"],
      proxied: ["fd00::1", "fe80::/10", "fd00::/129", "0.0.0.0/0"],
    },
  };
  for (const [url, { direct, proxied }] of Object.entries(cases)) {
    const isDirect = (NO_PROXY) => !proxyFor(new URL(url), { ALL_PROXY: "http://proxy.test", NO_PROXY });
    t.deepEqual([...direct, ...proxied].filter(isDirect), direct, url);
  }
});

test("the scheme's variable comes first, lowercase before uppercase, and a bare proxy speaks HTTP", (t) => {
  const proxy = (env) => proxyFor(new URL("https://corp.test"), env);
  t.is(proxy({ https_proxy: "a:3128", HTTPS_PROXY: "b", ALL_PROXY: "c" }), "http://a:3128");
  t.is(proxy({ HTTP_PROXY: "a", ALL_PROXY: "socks5://c" }), "socks5://c");
  t.is(proxy({ HTTP_PROXY: "a" }), undefined);
  t.is(proxy({ HTTPS_PROXY: "a", no_proxy: "other.test", NO_PROXY: "corp.test" }), "http://a");
});
