import { INDEX } from "./ledger.js";
import { CLASH, clashesIn, tagsIn } from "./lines.js";

/** These notes open with frontmatter. */
const DESCRIBED = "glazes/blue.md";

/** Weighted, so that edits meet in a few notes while there are still enough notes to hold deletes. */
const NOTES = [
  [3, INDEX],
  [6, "kiln.md"],
  [4, DESCRIBED],
  [1, "clay.md"],
];

export const PATHS = NOTES.map(([, path]) => path);

/** Makes one edit on a device's disk: a random one, unless it `rewrites` the line with a tag. Returns the path. */
export function edit({ random, ledger, say }, device, options = {}) {
  const { path = random.weighted(NOTES), rewrites } = options;
  const text = device.read(path);
  const lines = text?.match(/.*\n/g) ?? [];
  const tagged = [...lines.keys()].filter((at) => tagsIn(lines[at]).length > 0);
  const at = rewrites ? tagged.find((at) => tagsIn(lines[at]).includes(rewrites)) : random.pick(tagged);
  const newTag = () => ledger.newTag(path);
  const bodyLine = () => (path === INDEX ? `- [Note](${newTag()}.md)\n` : `Remember ${newTag()}\n`);
  const key = /^([\w -]+): /.exec(lines[at] ?? "")?.[1];
  const spliced = (count, ...added) => lines.toSpliced(at, count, ...added).join("");

  const edits = {
    create: () =>
      (path === DESCRIBED ? `---\nname: blue\ndescription: About ${newTag()}\n---\n` : "") + bodyLine(),
    append: () => text + bodyLine(),
    insert: () => spliced(0, key ? newField(newTag()) : bodyLine()),
    rewrite: () => spliced(1, key ? `${key}: About ${newTag()}\n` : bodyLine()),
    remove: () => spliced(1),
    settle: () => text.replace(CLASH, (_, first, second) => random.pick([first, second, first + second])),
    delete: () => undefined,
  };
  const odds = [
    [4, "append"],
    [3, "insert"],
    [4, "rewrite"],
    [3, "remove"],
    [clashesIn(text).length > 0 ? 5 : 0, "settle"],
    [0.6, "delete"],
  ];
  let kind = rewrites ? "rewrite" : random.weighted(odds);
  if (at === undefined) kind = text === undefined ? "create" : "append";

  const edited = edits[kind]();
  if (edited === undefined) device.remove(path);
  else device.write(path, edited);
  ledger.edited(device, path);
  say(`${kind} ${path}`, edited);
  return path;
}

/** Its key is its own, as YAML requires, and is not a tag. */
const newField = (tag) => `field_${tag}: About ${tag}\n`;
