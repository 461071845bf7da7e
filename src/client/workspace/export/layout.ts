// A key or a path may be any text, and a disk holds only some. So each gets a place that is inside the export, is no
// other note's, and is as near to its own name as the disk allows.
import { sha256 } from "../../../protocol/sha256.js";
import type { DiskRules } from "../../../sync/disk.js";
import { unfitName } from "../../../sync/note-names.js";

/** Disks allow 255 bytes in a name, and macOS 1,024 in a path. These leave room for a suffix, and for the directory. */
const MAX_NAME_BYTES = 240;
const MAX_PATH_BYTES = 400;
/** The names that git refuses or obeys, and the short names that Windows may give them. */
const GITS_NAMES = [
  /\.(git(attributes|ignore|modules)?|mailmap)/,
  /git~1|(gitatt|gitign|gitmod|mailma)~[1-4]/,
  /(?=[\w~]{8}(?![\w~]))(g|gi[\da-f]{0,4}|m|ma[\da-f]{0,4})?~\d+/,
];
/** Windows ignores what may follow them here. */
const GITS_OWN = new RegExp(`^(${GITS_NAMES.map(({ source }) => source).join("|")})[. ]*(:|$)`, "i");

const escaped = (text: string) =>
  [...Buffer.from(text)].map((byte) => `%${Buffer.of(byte).toString("hex")}`).join("");

function shortened(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const start = [...text.replaceAll("/", "-")].slice(0, 40).join("");
  return `${start}-${sha256(text).slice(0, 16)}${/\.\w{1,8}$/.exec(text)?.[0] ?? ""}`;
}

function fitName(name: string, rules: DiskRules): string {
  const forbidden = rules.windowsNames
    ? /[\p{Cc}\p{Cf}\\<>:"|?*]|[. ]$/gu
    : /[\p{Cc}\\]|(?<=^\.\w{0,3})\p{Cf}|^\p{Cf}/gu;
  const fit = name.replace(forbidden, escaped) || "%";
  const isReserved = /^\.\.?$/.test(fit) || unfitName(fit, rules)?.kind === "windowsName";
  return shortened(isReserved ? fit.replace(/^./u, escaped) : fit, MAX_NAME_BYTES);
}

/** macOS ignores invisible characters anywhere in a name, and so git does too. */
const notGits = (name: string) =>
  GITS_OWN.test(name.replace(/\p{Cf}/gu, "")) ? name.replace(/^./u, escaped) : name;

/** Returns the function that gives a note's place, with `/`. Of two that want one place, the first to ask gets it. */
export function createLayout(projectKeys: string[], rules: DiskRules) {
  const owners = new Map<string, string>();
  const fold = (place: string) =>
    rules.ignoresCase ? place.toUpperCase().toLowerCase().normalize("NFC") : place;

  /** `space` keeps apart a folder of notes and the part of a longer key that is spelled the same. */
  function descend(from: string, path: string, space: string, last: "" | "/"): string {
    const names = shortened(path, MAX_PATH_BYTES).split("/");
    return names.reduce((parent, name, at) => {
      const end = at < names.length - 1 ? "/" : last;
      const owner = JSON.stringify([space, parent, name, end]);
      const [, stem, extension = ""] = /^(.+?)(\.\w+)?$/s.exec(fitName(name, rules)) ?? [];
      for (let rival = 1; ; rival++) {
        const place = parent + notGits(`${stem}${rival > 1 ? `~${rival}` : ""}${extension}`);
        if (!owners.has(fold(place))) owners.set(fold(place), owner);
        if (owners.get(fold(place)) === owner) return place + end;
      }
    }, from);
  }

  const dirs = new Map(projectKeys.map((key) => [key, descend("", key, "", "/")]));
  return (projectKey: string, filePath: string) =>
    descend(dirs.get(projectKey) ?? "", filePath, projectKey, "");
}
