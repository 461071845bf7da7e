import { BlockList, isIP } from "node:net";
import { isLoopback } from "./server-url.js";

/** The proxy that the environment names for a server, if any. The rules are curl's, which installs the client. */
export function proxyFor(server: URL, env = process.env): string | undefined {
  const setting = (name: string) => (env[name] || env[name.toUpperCase()] || "").trim();
  const proxy = setting(`${server.protocol.slice(0, -1)}_proxy`) || setting("all_proxy");
  // A proxy would reach its own loopback, and see a token that was sent in cleartext.
  if (proxy === "" || isLoopback(server)) return undefined;
  const exceptions = setting("no_proxy").toLowerCase().split(/[\s,]/);
  if (exceptions.some((entry) => covers(entry, server))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** Other programs read `host:port` and `*.domain` from the same variable, so these count too, though not for curl. */
function covers(entry: string, { protocol, hostname, port }: URL): boolean {
  if (entry === "*") return true;
  // An IPv6 address has a port only after its brackets.
  const [, name = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (onlyPort && onlyPort !== (port || (protocol === "https:" ? "443" : "80"))) return false;
  const host = withoutBrackets(hostname);
  return isIP(host) ? isInNetwork(host, withoutBrackets(name)) : isInDomain(host, name);
}

const withoutBrackets = (address: string) => address.replace(/[[\]]/g, "");

function isInDomain(host: string, entry: string): boolean {
  const domain = entry.replace(/^\*?\.|\.$/g, "");
  return domain !== "" && `.${host.replace(/\.$/, "")}`.endsWith(`.${domain}`);
}

/** `entry` is an address, or a network in CIDR notation. */
function isInNetwork(address: string, entry: string): boolean {
  const [family, width] = isIP(address) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const [, network = "", bits = width] = /^([^/]*)(?:\/(\d+))?$/.exec(entry) ?? [];
  if (isIP(network) !== isIP(address) || Number(bits) > width) return false;
  const networks = new BlockList();
  networks.addSubnet(network, Number(bits), family);
  return networks.check(address, family);
}
