import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expandHome } from "../../platform/files.js";
import { type Answer, type Asking, NoAnswer, remember, run } from "./ask.js";
import type { SshTarget } from "./remote-url.js";

const SYSTEM_CONFIG = "/etc/ssh/ssh_config";

export interface SshRoute {
  /** In lowercase. */
  host: string;
  /** Another program or machine makes the connection, and may read `host` as it likes. */
  isRelayed: boolean;
}

/** Where ssh would connect. `ssh -G` only reads its settings. Throws `NoAnswer`. */
export function sshRoute(target: SshTarget, asking: Asking): SshRoute {
  // The name comes from a repository, and the owner's `Match exec` may hand it to a shell.
  if (!/^\w[\w.-]*$/.test(target.host)) throw new NoAnswer("its name is not one that ssh is asked about");
  const subject = `ssh route ${JSON.stringify(target)}`;
  return remember({ subject, circumstances: null }, asking, () => askSsh(target, asking));
}

function askSsh({ host, user, port }: SshTarget, asking: Asking): Answer<SshRoute> {
  // ssh looks in the account's home, whatever HOME says. Where the two differ, HOME's settings are tried first.
  const homes = [asking.home, accountHome() ?? asking.home];
  const [own = "", usual = ""] = homes.map((home) => join(home, ".ssh", "config"));
  const files = [own, usual, SYSTEM_CONFIG];
  const target = [...(user ? ["-l", user] : []), ...(port ? ["-p", port] : []), "--", host];

  function ask(...options: string[]): SshRoute {
    const { stdout, stderr } = run("ssh", ["-G", "-v", ...options, ...target], asking);
    files.push(...filesIn(stderr, asking.home));
    const name = /^hostname (\S+)/m.exec(stdout)?.[1];
    if (!name) throw new NoAnswer("ssh named no host");
    return { host: name.toLowerCase(), isRelayed: /^proxy(command|jump) (?!none$)/m.test(stdout) };
  }
  const first = own !== usual && existsSync(own) ? ask("-F", own) : undefined;
  return { value: first && (first.isRelayed || first.host !== host.toLowerCase()) ? first : ask(), files };
}

/** The files that ssh says it has read, and the directories in which an `Include` could come to match more. */
function filesIn(log: string, home: string): string[] {
  const named = (pattern: RegExp) =>
    [...log.matchAll(pattern)].map(([, path = ""]) => resolve(expandHome(path, home)));
  const read = named(/Reading configuration data ([^\r\n]+)/g);
  const unmatched = named(/ include ([^\r\n]+) matched no files/g);
  // The first is the main file, whose directory changes with every new key or socket.
  const directories = [...read.slice(1), ...unmatched].map((path) => dirname(path.replace(/[*?[].*/, "*")));
  return [...read, ...directories];
}

/** A container may run under an id that has no account. */
function accountHome(): string | undefined {
  try {
    return userInfo().homedir;
  } catch {
    return undefined;
  }
}
