import ipaddr from "ipaddr.js";
import type { Exchange } from "./exchange.js";

/** The address that limits count by. One IPv6 customer holds a whole /64, so that counts as one. */
export function clientAddress(exchange: Exchange, trustedHeader: string | undefined): string {
  // A proxy appends the address that it saw; anything before that is the client's own claim.
  const forwarded = trustedHeader && exchange.header(trustedHeader)?.split(",").at(-1)?.trim();
  const text =
    forwarded && ipaddr.isValid(forwarded) ? forwarded : (exchange.request.socket.remoteAddress ?? "");
  if (!text.includes(":")) return text;

  const address = ipaddr.process(text);
  if (address instanceof ipaddr.IPv4) return address.toString();
  return `${new ipaddr.IPv6([...address.parts.slice(0, 4), 0, 0, 0, 0])}/64`;
}
