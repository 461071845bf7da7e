export { type Clash, findClashes, hasClash, resolveClashes } from "./clash.js";
export { linkTarget } from "./index-line.js";
export { type MergeInput, type MergeResult, merge } from "./merge.js";
