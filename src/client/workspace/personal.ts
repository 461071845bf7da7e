// An agent may save what it knows of its user in any folder, the team's too. Consent is to one text, and not to a path:
// two people's agents choose the same names, and one of them may add to what the other has shared.
import { dirname, posix } from "node:path";
import { unescape as decodePercent } from "node:querystring";
import { linkTarget } from "../../merge/index-line.js";
import { isAboutUser } from "../../merge/summary.js";
import { sha256 } from "../../protocol/sha256.js";
import { INDEX, isListedBy } from "../../sync/note-names.js";
import { readAllowed } from "../home/settings.js";
import { type Folder, stateFile } from "../home/state-file.js";
import { diskOf, scanFolder } from "./folders.js";

type Env = NodeJS.ProcessEnv;

/** Whether a text for the team's folder is about a user, and nobody has agreed to share it. */
export function isPersonal(env: Env, folder: Folder, text: string): boolean {
  if (!isAboutUser(text)) return false;
  const { files } = stateFile(env, folder).load();
  const shared = Object.values(files).flatMap(({ bases }) => bases);
  return ![...shared, ...readAllowed(env)].includes(sha256(text));
}

/** A note that the team's index would give away, since its line says what the note does. */
export async function personalIn(
  env: Env,
  folder: Folder,
  index: string,
  indexOnServer: () => Promise<string>,
): Promise<string | undefined> {
  const texts = textsIn(env, folder.dir);
  // A link has many spellings, and the name is in all of them.
  const spelled = plain(decodePercent(index));
  const isNamed = (path: string) => spelled.includes(plain(posix.basename(path).slice(0, -".md".length)));
  const [held] = texts.find(([path, text]) => isPersonal(env, folder, text) && isNamed(path)) ?? [];
  if (held) return held;

  // The note may have been moved out without its line, or after a session saved this text.
  const dead = targetsIn(index).filter((target) => !texts.some(([path]) => isListedBy(target, path)));
  if (dead.length === 0) return undefined;
  const isEarlier = !texts.some(([path, text]) => path === INDEX && text === index);
  const own = textsIn(env, dirname(folder.dir)).filter(([, text]) => isAboutUser(text));
  const doubtful = dead.filter((target) => isEarlier || own.some(([path]) => isListedBy(target, path)));
  const known = doubtful.length > 0 ? targetsIn(await indexOnServer()) : [];
  return doubtful.find((target) => !known.includes(target));
}

const plain = (text: string) => text.normalize("NFC").toLowerCase();

const targetsIn = (index: string) => index.split(/[\r\n]+/).flatMap((line) => linkTarget(line) ?? []);

function textsIn(env: Env, dir: string): [path: string, text: string][] {
  const disk = diskOf(env, { dir });
  return [...scanFolder(env, { dir }).notes].map(([path, { name }]) => [path, `${disk.read(name) ?? ""}`]);
}
