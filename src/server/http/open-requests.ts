import { Refusal } from "../../protocol/refusal.js";
import type { Exchange } from "./exchange.js";

/** Returns a function that counts a request against its address until it is over, and refuses it past `max`. */
export function limitOpenRequests(max: number): (exchange: Exchange, address: string) => void {
  const open = new Map<string, number>();

  return (exchange, address) => {
    const count = open.get(address) ?? 0;
    if (count >= max) {
      const message = `${max} requests from this address are still open; close some, or raise RECALL_RATE_LIMIT_MAX`;
      throw new Refusal("rate_limited", message, { retryAfterSeconds: 5 });
    }
    open.set(address, count + 1);
    exchange.response.once("close", () => {
      const left = (open.get(address) ?? 0) - 1;
      if (left > 0) open.set(address, left);
      else open.delete(address);
    });
  };
}
