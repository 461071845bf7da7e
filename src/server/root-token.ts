import { existsSync, readFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { newId } from "../protocol/ids.js";
import type { Config } from "./config.js";

/** `RECALL_TOKEN` if it is set, else the token beside the database, which is generated the first time. */
export function loadRootToken({ token, tokenPath }: Config): string {
  if (token) return token;
  if (!existsSync(tokenPath)) return generateRootToken(tokenPath);
  const saved = readFileSync(tokenPath, "utf8").trim();
  if (!/^[\x21-\x7e]+$/.test(saved)) {
    throw new Error(`${tokenPath} does not hold a token; delete it to have a new one generated`);
  }
  return saved;
}

export function generateRootToken(tokenPath: string): string {
  const token = newId("rootToken");
  writeFileAtomic.sync(tokenPath, `${token}\n`, { mode: 0o600 });
  return token;
}
