import { checkDatabase } from "../../src/store/check.js";
import { readUpgraded } from "../../src/store/upgraded-copy.js";

/** What `recall-server check` finds wrong with a database file. */
export async function problemsOf(path) {
  return (await readUpgraded(path, (db) => checkDatabase(db))).problems;
}

/** For a teardown, where only a throw fails the test. */
export function requireSound(problems) {
  if (problems.length > 0) throw new Error(`the test left an unsound database:\n${problems.join("\n")}`);
}
