import { type Clock, MINUTE_MS } from "../../../platform/clock.js";
import { newId } from "../../../protocol/ids.js";
import { Refusal } from "../../../protocol/refusal.js";

export const CEREMONY_TTL_MS = 5 * MINUTE_MS;
const MAX_CEREMONIES = 1000;
/** Past this, a starter's oldest ceremony makes room, so that cancelled prompts never lock anyone out. */
const MAX_PER_STARTER = 10;

/** WebAuthn exchanges that have started. They are held in memory alone, so a restart ends them. */
export class Ceremonies<State> {
  /** Oldest first. */
  #waiting = new Map<string, { starter: string; expires: number; state: State }>();

  constructor(private readonly clock: Clock) {}

  /** Returns the new ceremony's id. `starter` is whom it counts against. */
  start(starter: string, state: State): string {
    const now = this.clock.now();
    const own: string[] = [];
    for (const [id, ceremony] of this.#waiting) {
      if (ceremony.expires <= now) this.#waiting.delete(id);
      else if (ceremony.starter === starter) own.push(id);
    }
    for (const id of own.slice(0, 1 - MAX_PER_STARTER)) this.#waiting.delete(id);
    if (this.#waiting.size >= MAX_CEREMONIES) {
      throw new Refusal("overloaded", "too many passkey prompts are open; try again, or use the token", {
        retryAfterSeconds: 60,
      });
    }
    const id = newId("ceremony");
    this.#waiting.set(id, { starter, expires: now + CEREMONY_TTL_MS, state });
    return id;
  }

  /** Ends a ceremony, whatever its answer turns out to be. With `starter`, nobody else's is found. */
  finish(id: string, starter?: string): State {
    const ceremony = this.#waiting.get(id);
    const isOwn = starter === undefined || starter === ceremony?.starter;
    if (isOwn) this.#waiting.delete(id);
    if (!ceremony || !isOwn || ceremony.expires <= this.clock.now()) {
      throw new Refusal(
        "ceremony_ended",
        "that passkey prompt has expired or was already answered; start again",
      );
    }
    return ceremony.state;
  }
}
