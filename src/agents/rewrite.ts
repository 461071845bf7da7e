import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { withPath } from "../client/home/saved-file.js";

/** A new text for one of an agent's settings files. All are worked out first, so that a bad file stops them all. */
export interface Rewrite {
  file: string;
  text: string;
}

/** What a JSON file is made from. */
export const EMPTY_JSON = "{}\n";

/** The file's text with its BOM, or nothing if there is no file. Throws if writing it back could do harm. */
export function textToRewrite(file: string): string {
  if (!lstatSync(file, { throwIfNoEntry: false })) return "";
  if (!existsSync(file)) throw new Error(`${file} is a symlink to nothing; create its target or remove it`);
  const bytes = readFileSync(file);
  const text = bytes.toString();
  if (!bytes.equals(Buffer.from(text))) throw new Error(`${file} is not UTF-8 text; save it as UTF-8`);
  return text;
}

/** The file keeps its mode, and a symlink stays one. */
export function applyRewrite({ file, text }: Rewrite): void {
  withPath(file, () => {
    mkdirSync(dirname(file), { recursive: true });
    writeFileAtomic.sync(file, text);
  });
}

/** The same, except that a file which is left as bare as Recall would have made it goes too. */
export function applyRemoval(rewrite: Rewrite): void {
  const { file, text } = rewrite;
  if (["", EMPTY_JSON].includes(text) && lstatSync(file).isFile()) withPath(file, () => rmSync(file));
  else applyRewrite(rewrite);
}
