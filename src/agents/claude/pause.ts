import { shellWord } from "../../platform/text.js";
import { showRemote } from "../../protocol/remotes.js";
import type { CheckoutRecord } from "./records.js";
import type { Exclusion } from "./rules.js";
import { type Claim, describeClaim } from "./settings.js";

/** A reason why a checkout does not sync. */
export type Pause =
  | ({ kind: "ignored" } & Exclusion)
  | { kind: "unknownRemote"; failure: string }
  | { kind: "forbidden"; variable: string }
  | { kind: "reserved"; key: string }
  | { kind: "untrusted"; claims: Claim[] }
  /** With `doubt`, origin may be as it was, behind an alias that ssh did not explain. */
  | { kind: "changed"; before: CheckoutRecord; doubt?: string }
  | { kind: "shared"; others: CheckoutRecord[] };

const originOf = ({ host = "", remote }: CheckoutRecord) =>
  showRemote({ host, path: remote }) || "a checkout with no origin";

/** One line with the cause and the remedy. */
export function explainPause(pause: Pause, checkout: CheckoutRecord): string {
  const { key, root } = checkout;
  switch (pause.kind) {
    case "ignored":
      if (!pause.doubt)
        return `this checkout is kept off the server by ${pause.rule}; 'recall ignore' lists the rules`;
      return `${pause.doubt}, so ${pause.rule} keeps this checkout off the server; if the host is no alias, confirm that with 'recall link --trust', or keep it off for good with: recall ignore ${shellWord(root)}`;
    case "unknownRemote":
      return `nothing syncs until git can say which repository this is: ${pause.failure}; mend that, or name the project in RECALL_PROJECT_KEY`;
    case "forbidden":
      return `this repository's Claude Code settings set ${pause.variable}, which only you may set; remove it there to sync`;
    case "reserved":
      return `a checkout cannot have the key ${JSON.stringify(pause.key)}; choose another with 'recall link KEY'`;
    case "untrusted":
      return `this repository's Claude Code settings name ${pause.claims.map(describeClaim).join(", ")}; nothing syncs until you confirm that with 'recall link --trust'`;
    case "changed": {
      const { before, doubt } = pause;
      const [was, is] = before.key === key ? [originOf(before), originOf(checkout)] : [before.key, key];
      const caution = doubt ? `${doubt}, and mending that may be enough. As it stands, ` : "";
      return `${caution}these notes belong to ${was}, but the checkout is now ${is}; 'recall link --keep' keeps the old key, 'recall link --carry' carries the notes to the new one`;
    }
    case "shared": {
      // Containers that share the directory may each have a repository at the same path.
      const others = pause.others.map((other) =>
        other.root === root ? `${originOf(other)} (${other.key}) at this same path` : other.root,
      );
      return `Claude Code has also used this memory directory for ${others.join(", ")}; 'recall link --separate' gives this checkout its own, 'recall link --keep' takes the notes in it as this project's`;
    }
  }
}
