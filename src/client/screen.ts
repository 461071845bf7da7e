import { join } from "node:path";
import { shellWord } from "../platform/shell-word.js";
import { sha256 } from "../protocol/sha256.js";
import type { RecallClient } from "../sdk/client.js";
import { RecallError } from "../sdk/recall-error.js";
import { readSaved, writeSaved } from "../sync/saved-file.js";
import { recallHome } from "./home.js";
import type { Secret } from "./secrets.js";
import { shownPath, type Target } from "./state-file.js";

const MAX_NAMED_LINES = 5;

const allowedPath = (env: NodeJS.ProcessEnv) => join(recallHome(env), "allowed.json");

function readAllowed(env: NodeJS.ProcessEnv): string[] {
  const remedy = "remove it, and run 'recall allow FILE' again for the notes that are then held back";
  return readSaved<{ sha256: string[] }>(allowedPath(env), remedy)?.sha256 ?? [];
}

/** Lets these very lines leave the machine, in any note. Only their hashes are saved. */
export function allowSecrets(env: NodeJS.ProcessEnv, secrets: Secret[]): Promise<void> {
  const hashes = secrets.map(({ passage }) => sha256(passage));
  return writeSaved(allowedPath(env), { sha256: [...new Set([...readAllowed(env), ...hashes])] });
}

/** "line 3 (github), line 9 (slack)". */
export function describeSecrets(secrets: Secret[]): string {
  const lines = [...new Set(secrets.map(({ line, kind }) => `line ${line} (${kind})`))];
  const more = lines.length > MAX_NAMED_LINES ? ` and ${lines.length - MAX_NAMED_LINES} more` : "";
  return lines.slice(0, MAX_NAMED_LINES).join(", ") + more;
}

/** The sync engine's `screen`: it holds back a note that would tell the server a secret. */
export function screenFor(
  env: NodeJS.ProcessEnv,
  { sync }: RecallClient,
  target: Target,
  signal: AbortSignal,
) {
  async function serverText(filePath: string): Promise<string> {
    try {
      const { file } = await sync.getFile({ projectKey: target.projectKey, filePath }, { signal });
      return file?.content?.replace(/\r\n?/g, "\n") ?? "";
    } catch (error) {
      if (error instanceof RecallError && error.reason === "not_found") return "";
      throw error;
    }
  }

  return async (path: string, content: string): Promise<string | undefined> => {
    const { findSecrets } = await import("./secrets.js");
    let secrets = await findSecrets(content);
    if (secrets.length === 0) return undefined;

    const allowed = readAllowed(env);
    // A line that was allowed on another machine must not hold back this one's edits, least of all in the cloud.
    const known = await serverText(path);
    secrets = secrets.filter(({ passage }) => !allowed.includes(sha256(passage)) && !known.includes(passage));
    if (secrets.length === 0) return undefined;
    const allow = `recall allow ${shellWord(shownPath(target, path))}`;
    return `it is held back for a secret on ${describeSecrets(secrets)}; remove that, or send it anyway with: ${allow}`;
  };
}
