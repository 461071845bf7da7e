import { existsSync, readFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { newId } from "../../protocol/ids.js";
import { sha256 } from "../../protocol/sha256.js";
import type { Config } from "../config.js";
import type { Context } from "../context.js";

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

/** Reads the token again after each commit by another process, since `recall-server token --rotate` ends with one. */
export function followRootToken(context: Context): void {
  context.store.onCommit(({ events }) => {
    if (events) return;
    try {
      context.rootTokenSha256 = sha256(loadRootToken(context.config));
    } catch (error) {
      context.log.error({ err: error }, "cannot read the token again; the one from before still holds");
    }
  });
}
