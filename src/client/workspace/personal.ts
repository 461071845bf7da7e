// An agent may save what it knows of its user in any folder, the team's too. Consent is to one text, and not to a path:
// two people's agents choose the same names, and one of them may add to what the other has shared.
import { dirname, posix } from "node:path";
import { unescape as decodePercent } from "node:querystring";
import { linkTarget } from "../../merge/index-line.js";
import { isAboutUser } from "../../merge/summary.js";
import { sha256 } from "../../protocol/sha256.js";
import { INDEX, isListedBy } from "../../sync/note-names.js";
import { editFiles } from "../home/edit-files.js";
import { readAllowed } from "../home/settings.js";
import { type Folder, stateFile } from "../home/state-file.js";
import { diskOf, scanFolder } from "./folders.js";

type Env = NodeJS.ProcessEnv;

/** Whether a text for the team's folder is about a user, and nobody has agreed to share it. */
export function isPersonal(env: Env, folder: Folder, text: string): boolean {
  if (!isAboutUser(text)) return false;
  const { files } = stateFile(env, folder).load();
  const shared = Object.values(files).flatMap(({ bases }) => bases);
  return !shared.includes(sha256(text)) && !readAllowed(env).includes(consentTo(folder, text));
}

/** What `recall allow` saves. Another project's team notes may have other readers. */
export const consentTo = ({ projectKey }: Folder, text: string) => sha256(`${projectKey}\n${text}`);

/** A note that the team's index would give away, since its line says what the note does. */
export async function personalIn(
  env: Env,
  folder: Folder,
  index: string,
  indexOnServer: () => Promise<string>,
): Promise<string | undefined> {
  const texts = textsIn(env, folder.dir);
  // A text that a session saved earlier tells of the notes as they were then.
  const isEarlier = !texts.some(({ path, content }) => path === INDEX && content === index);
  const personal = [...texts, ...(isEarlier ? editFiles(env, folder).edits() : [])].filter(({ content }) =>
    isPersonal(env, folder, content ?? ""),
  );
  // A link has many spellings, and the name is in all of them.
  const spelled = wordsIn(decodePercent(index));
  const named = personal.find(({ path }) =>
    spelled.includes(wordsIn(posix.basename(path).slice(0, -".md".length))),
  );
  if (named) return named.path;

  // The note may have been renamed, or moved out, without its line.
  const dead = targetsIn(index).filter((target) => !texts.some(({ path }) => isListedBy(target, path)));
  if (dead.length === 0) return undefined;
  const own = textsIn(env, dirname(folder.dir)).filter(({ content }) => isAboutUser(content));
  const doubtful = dead.filter(
    (target) => isEarlier || personal.length > 0 || own.some(({ path }) => isListedBy(target, path)),
  );
  const known = doubtful.length > 0 ? targetsIn(await indexOnServer()) : [];
  return doubtful.find((target) => !known.includes(target));
}

/** Its words, each between spaces. */
const wordsIn = (text: string) => ` ${text.normalize("NFC").toLowerCase()} `.replace(/[^\p{L}\p{N}]+/gu, " ");

const targetsIn = (index: string) => index.split(/[\r\n]+/).flatMap((line) => linkTarget(line) ?? []);

function textsIn(env: Env, dir: string) {
  const disk = diskOf(env, { dir });
  const { notes } = scanFolder(env, { dir });
  return [...notes].map(([path, { name }]) => ({ path, content: disk.read(name)?.toString() ?? "" }));
}
