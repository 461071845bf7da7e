// Generated Markdown. Every line of content has a tag that no other line has, such as `w12`.
import fc from "fast-check";
import MarkdownIt from "markdown-it";

export const tagsIn = (text) => text.match(/\bw\d+\b/g) ?? [];

const indented = (prefix, lines) => lines.map((line) => (line === "" ? prefix.trimEnd() : prefix + line));
const spaced = (blocks) => blocks.flatMap((block, at) => [...(at > 0 ? [""] : []), ...linesOf(block)]);
const tight = (blocks) => blocks.flatMap(linesOf);

/** For each kind of block, the kinds that it may hold, and how it is written. */
const KINDS = {
  note: [["section", "underlined"], ({ children }) => spaced(children)],
  section: [
    ["paragraph", "list", "steps", "fence", "table", "quote", "details"],
    ({ tag, children }) => [`## ${tag}`, "", ...spaced(children)],
  ],
  underlined: [["paragraph", "list"], ({ tag, children }) => [tag, "---", "", ...spaced(children)]],
  paragraph: [["line"], ({ children }) => tight(children)],
  line: [[], ({ tag }) => [tag]],
  list: [["item"], ({ children }) => tight(children)],
  item: [["item"], ({ tag, children }) => [`- ${tag}`, ...indented("  ", tight(children))]],
  steps: [["line"], ({ children }) => children.map(({ tag }, at) => `${at + 1}. ${tag}`)],
  fence: [["line"], ({ tag, children }) => [`~~~ ${tag}`, ...tight(children), "~~~"]],
  table: [
    ["line"],
    ({ tag, children }) => [`| ${tag} |`, "| - |", ...children.map((row) => `| ${row.tag} |`)],
  ],
  quote: [["line"], ({ children }) => indented("> ", tight(children))],
  details: [
    ["paragraph", "list"],
    ({ tag, children }) => [
      "<details>",
      `<summary>${tag}</summary>`,
      "",
      ...spaced(children),
      "",
      "</details>",
    ],
  ],
};

const linesOf = (block) => KINDS[block.kind][1](block);
const written = (note) =>
  `${linesOf(note)
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim()}\n`;
const everyBlock = (block) => [block, ...block.children.flatMap(everyBlock)];

/** A base and two sides, each of which has made a few edits of the given kinds. */
export const editedNotes = (...kinds) =>
  fc.array(fc.nat(999), { minLength: 200, maxLength: 200 }).map((numbers) => {
    let [drawn, tags] = [0, 0];
    const below = (limit) => numbers[drawn++ % numbers.length] % limit;
    const pick = (items) => items[below(items.length || 1)];
    function create(kind, depth = 0) {
      const held = KINDS[kind][0];
      const count = kind === "item" ? below(6) - 2 - depth / 2 : 1 + below(3);
      const tag = `w${tags++}`;
      return {
        kind,
        tag,
        children: Array.from({ length: held.length && count }, () => create(pick(held), depth + 1)),
      };
    }
    function edit(note) {
      const parent = pick(everyBlock(note).filter(({ kind }) => kind !== "line"));
      const take = () => parent.children.splice(below(parent.children.length || 1), 1);
      const put = (home, blocks) => home.children.splice(below(home.children.length + 1), 0, ...blocks);
      const edits = {
        add: () => put(parent, [create(pick(KINDS[parent.kind][0]), 3)]),
        remove: take,
        move() {
          const taken = take();
          put(pick(everyBlock(note).filter(({ kind }) => kind === parent.kind)), taken);
        },
      };
      edits[pick(kinds)]();
    }
    const base = create("note");
    const [stored, incoming] = [0, 1].map(() => {
      const side = structuredClone(base);
      for (let count = 1 + below(3); count > 0; count--) edit(side);
      return written(side);
    });
    return { base: written(base), stored, incoming };
  });

const parser = new MarkdownIt({ html: true });

/** Where each tag is for a reader: under which heading, and in what. It shares no code with the merge. */
export function placesIn(text) {
  const places = new Map();
  let [heading, details] = ["", ""];
  const open = [];
  for (const token of parser.parse(text, {})) {
    if (token.nesting > 0) open.push({ name: token.tag });
    if (token.nesting < 0) open.pop();
    if (token.content.startsWith("</details>")) details = "";
    const tags = tagsIn(`${token.info} ${token.content}`);
    if (tags.length === 0) continue;
    if (open[0]?.name === "h2") heading = tags[0];
    if (token.content.startsWith("<details>")) details = tags[0];
    // An item or a table is known by its first line, and a fence by its opening one.
    for (const block of open) if (["li", "table"].includes(block.name)) block.tag ??= tags[0];
    const path = open.filter(({ name }) => name !== "p").map(({ name, tag }) => tag ?? name);
    for (const tag of tags) places.set(tag, [heading, details, ...path, ...tagsIn(token.info)].join(" "));
  }
  return places;
}
