export { type Clash, findClashes, hasClash, keepBoth, resolveClashes } from "./clash.js";
export { linkTarget } from "./index-line.js";
export type { MergeInput, MergeResult } from "./lines.js";
export { merge } from "./merge.js";
