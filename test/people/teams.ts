import { cloneOn, startSyncServer } from "../claude/sessions.js";
import { createMachine } from "../support/cli.js";

/** A machine that has run `recall connect` and `recall init`, with a checkout of acme/kiln. */
export async function connected(t, server, args = [], env = {}) {
  const machine = createMachine(t);
  const connect = await machine.run(["connect", server.url, "--name", "laptop", "--global", "me", ...args], {
    env,
  });
  if (connect.code !== 0) throw new Error(connect.stderr);
  await machine.recall("init");
  return { ...cloneOn(machine), machine };
}

/** A server, its owner's laptop, and `join(name, ...grant)`, which invites a member and gives their laptop. */
export async function startTeam(t) {
  const server = await startSyncServer(t);
  const owner = await connected(t, server, [], { RECALL_TOKEN: server.token });
  const invite = async (name, ...grant) =>
    (await owner.machine.recall("invite", name, ...(grant.length > 0 ? grant : ["--team", "acme/*"]))).trim();
  const join = async (name, ...grant) => connected(t, server, ["--invite", await invite(name, ...grant)]);
  return { server, owner, invite, join };
}

/** What a session's start hands the model. */
export async function handed(clone, env = {}) {
  return (await clone.fire("SessionStart", env)).hookSpecificOutput.additionalContext ?? "";
}

/** The paths that have been pushed under a key, whoever may read it. */
export function pushedTo(server, key) {
  const pushes = server
    .leaves()
    .filter(({ action, subject }) => action === "push" && subject.project_key === key);
  return [...new Set<string>(pushes.map(({ subject }) => subject.file_path))].sort();
}
