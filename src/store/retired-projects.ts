import { Refusal } from "../protocol/refusal.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

export interface RetiredProject {
  projectKey: string;
  /** Missing if the project was removed. */
  renamedTo?: string;
  retiredAt: string;
}

export function retiredProjects(db: Reader): RetiredProject[] {
  return db.all("SELECT * FROM retired_projects ORDER BY project_key");
}

export function findRetired(db: Reader, projectKey: string): RetiredProject | undefined {
  return db.get("SELECT * FROM retired_projects WHERE project_key = ?", projectKey);
}

export function retire(tx: Transaction, projectKey: string, renamedTo?: string): void {
  tx.run("INSERT INTO retired_projects VALUES (?, ?, ?)", projectKey, renamedTo, tx.at);
}

/** Returns whether the key was retired. */
export function reopen(tx: Transaction, projectKey: string): boolean {
  return tx.run("DELETE FROM retired_projects WHERE project_key = ?", projectKey) > 0;
}

/** An empty answer would pass for a project without notes, and a push would bring the old key back to life. */
export function refuseRetired(db: Reader, projectKey: string): void {
  const retired = findRetired(db, projectKey);
  if (!retired) return;
  throw retired.renamedTo === undefined
    ? new Refusal(
        "project_removed",
        "the owner removed this project from the server; use another key, or have it brought back with 'recall-server admin restore'",
      )
    : new Refusal(
        "project_renamed",
        `the owner renamed this project to ${JSON.stringify(retired.renamedTo)}; use that key, with RECALL_PROJECT_KEY or --project`,
      );
}
