import { tagsIn } from "./ledger.js";

const PATHS = ["MEMORY.md", "kiln.md", "glazes/blue.md"];

/** Makes one random edit on a device's disk, and says what it was. */
export function edit(device, random, ledger) {
  const path = random.pick(PATHS);
  const lines =
    device
      .read(path)
      ?.split(/(?<=\n)/)
      .filter(Boolean) ?? [];
  const target = random.pick([...lines.keys()].filter((at) => tagsIn(lines[at]).length > 0));

  const newLine = () => {
    const tag = ledger.newTag();
    return path === "MEMORY.md" ? `- [Note](${tag}.md)\n` : `Remember ${tag}\n`;
  };
  const kind =
    target === undefined
      ? "append"
      : random.weighted([
          [5, "append"],
          [3, "insert"],
          [3, "remove"],
          [2, "rewrite"],
          [1, "delete"],
        ]);

  if (kind === "delete") {
    ledger.remove(device.read(path));
    device.remove(path);
  } else {
    const at = kind === "append" ? lines.length : target;
    const added = kind === "remove" ? [] : [newLine()];
    ledger.remove(lines.splice(at, kind === "remove" || kind === "rewrite" ? 1 : 0, ...added).join(""));
    device.write(path, lines.join(""));
  }
  return `${kind} ${path} ${JSON.stringify(device.read(path))}`;
}
