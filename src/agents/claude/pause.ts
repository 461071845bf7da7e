import type { CheckoutRecord } from "./records.js";
import { type Claim, describeClaim } from "./settings.js";

/** A reason why a checkout does not sync. */
export type Pause =
  | { kind: "ignored"; rule: string }
  | { kind: "forbidden"; variable: string }
  | { kind: "reserved"; key: string }
  | { kind: "untrusted"; claims: Claim[] }
  | { kind: "changed"; before: CheckoutRecord }
  | { kind: "shared"; others: CheckoutRecord[] };

/** One line with the cause and the remedy. */
export function explainPause(pause: Pause, { key, remote }: CheckoutRecord): string {
  switch (pause.kind) {
    case "ignored":
      return `this checkout is kept off the server by ${pause.rule}; 'recall ignore' lists the rules`;
    case "forbidden":
      return `this repository's Claude Code settings set ${pause.variable}, which only you may set; remove it there to sync`;
    case "reserved":
      return `a checkout cannot have the key ${JSON.stringify(pause.key)}; choose another with 'recall link KEY'`;
    case "untrusted":
      return `this repository's Claude Code settings name ${pause.claims.map(describeClaim).join(", ")}; nothing syncs until you confirm that with 'recall link --trust'`;
    case "changed": {
      const { before } = pause;
      const [was, is] = before.key === key ? [before.remote, remote] : [before.key, key];
      return `these notes belong to ${was}, but the checkout is now ${is}; 'recall link --keep' keeps the old key, 'recall link --carry' carries the notes to the new one`;
    }
    case "shared":
      return `Claude Code has also used this memory directory for ${pause.others.map(({ root }) => root).join(", ")}; 'recall link --separate' gives this checkout its own, 'recall link --keep' takes the notes in it as this project's`;
  }
}
