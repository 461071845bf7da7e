import { Option } from "commander";
import type { Grant } from "../protocol/people.js";
import { notEmpty } from "./target.js";

export function teamOption(): Option {
  const help = "share the team notes of these projects, such as 'acme/*' (may be repeated)";
  return new Option("--team <pattern>", help).argParser((pattern, earlier: string[] = []) => [
    ...earlier,
    notEmpty(pattern),
  ]);
}

export function describeGrant(grant: Grant | undefined): string {
  if (!grant?.team.length) return "no team notes";
  return `the team notes of ${grant.team.join(" ")}${grant.readOnly ? ", read-only" : ""}`;
}
