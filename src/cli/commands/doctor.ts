import { statSync } from "node:fs";
import type { Command } from "commander";
import { checkHooks } from "../../agents/claude/check-hooks.js";
import { formerPlaces } from "../../agents/claude/local-key.js";
import { thisMachine } from "../../agents/claude/machine.js";
import { MAYBE_IN_ACCOUNT } from "../../agents/claude/obstacles.js";
import type { Project } from "../../agents/claude/project.js";
import { lookAround } from "../../agents/claude/survey.js";
import { checkAgents, registeredAgents } from "../../agents/registrations.js";
import { summarize } from "../../agents/review/findings.js";
import { checkNotes } from "../../agents/review/review.js";
import { latestCheckpoint } from "../../client/audit-log.js";
import { devicePath } from "../../client/home/settings.js";
import { refusingOlder } from "../../client/older-server.js";
import { authkeyProblems, explain, LABELS, needsPerson, ofKind } from "../../client/problems.js";
import { requireServerUrl, type Server, withClient, withServer } from "../../client/server.js";
import { withOwnKey } from "../../client/workspace/pairing.js";
import { statusOf } from "../../client/workspace/status.js";
import { syncWith } from "../../client/workspace/sync.js";
import type { Workspace } from "../../client/workspace/workspace.js";
import { SECOND_MS } from "../../platform/clock.js";
import { count, shellWord } from "../../platform/text.js";
import { isEarlier, VERSION } from "../../protocol/version.js";
import type { RecallClient } from "../../sdk/client.js";
import { hasReason } from "../../sdk/recall-error.js";
import { MAX_AGE_SECONDS, MAX_AHEAD_SECONDS } from "../../signing/verify-request.js";
import { examples } from "../options.js";
import { findWorkspace, flagsFor, projectAt, type TargetOptions, targetOptions } from "../target.js";
import { printJson, say } from "../terminal.js";

const STYLES = { ok: undefined, skipped: "dim", warning: "yellow", problem: "red" } as const;

export function define(command: Command): void {
  targetOptions(examples(command, "recall doctor"))
    .description(
      "Checks the server, the versions, the clock, this machine's key, the log, the hooks and the notes, and " +
        "gives a remedy for each fault. It exits 1 if there is a problem.",
    )
    .option("--json", "print JSON")
    .action(async (options: TargetOptions) => {
      const findings = await examine(options);
      const problems = findings.filter(({ status }) => status === "problem").length;
      if (problems > 0) process.exitCode = 1;
      const listed = findings.map(({ check, status, message }) => ({ check, status, message }));
      if (options.json) return printJson({ ok: problems === 0, findings: listed });
      for (const { status, check, message } of findings)
        say(`${status.padEnd(7)}  ${check.padEnd(7)}  ${message}`, STYLES[status]);
      say();
      say(problems > 0 ? `${count(problems, "problem")} to mend.` : "No problems.");
    });
}

const QUICKLY = { timeoutMs: 5 * SECOND_MS, retries: 0 };

interface Finding {
  check: "server" | "version" | "clock" | "key" | "log" | "hooks" | "agents" | "project" | "notes";
  /** A warning fails nothing. A check is skipped when it depends on one that failed, or does not apply. */
  status: "ok" | "warning" | "problem" | "skipped";
  /** Unless all is well, it ends with the remedy. */
  message: string;
}

const finding =
  (status: Finding["status"]) =>
  (check: Finding["check"], message: string): Finding => ({ check, status, message });

const ok = finding("ok");
const warning = finding("warning");
const problem = finding("problem");
const skipped = finding("skipped");

/** Whatever a check throws has a cause and a remedy already, and is its finding. */
async function attempt(check: Finding["check"], run: () => Finding[] | Promise<Finding[]>) {
  try {
    return await run();
  } catch (error) {
    return [problem(check, (error as Error).message)];
  }
}

/** Runs every check. It changes nothing, here or on the server. */
async function examine(options: TargetOptions): Promise<Finding[]> {
  let workspace: Workspace | undefined;
  const project = await attempt("project", () => {
    workspace = withOwnKey(findWorkspace(options));
    return [ok("project", `${workspace.projectKey}, in ${workspace.dir}`)];
  });
  const checkout = workspace && !options.dir ? projectAt() : undefined;
  return [
    ...(await checkServer(workspace?.env ?? process.env, workspace)),
    ...(options.dir ? [skipped("hooks", "they do not sync a --dir")] : await attempt("hooks", checkSession)),
    ...(options.dir ? [] : await attempt("agents", checkOtherAgents)),
    ...project,
    ...(checkout ? await attempt("project", () => checkOtherNotes(checkout)) : []),
    ...(await attempt("notes", () =>
      workspace
        ? checkWorkspace(workspace, flagsFor(options), checkout)
        : [skipped("notes", "needs the project")],
    )),
  ];
}

/** Checks all that needs the server. Without `workspace`, the log is not compared with what a directory has seen. */
async function checkServer(env: NodeJS.ProcessEnv, workspace: Workspace | undefined): Promise<Finding[]> {
  const open = await attempt("server", () => checkWithoutKey(env));
  const rest = ["version", "clock", "key", "log"] as const;
  if (open[0]?.status === "problem")
    return [...open, ...rest.map((check) => skipped(check, "needs the server"))];

  const key = await attempt("key", () => withServer(env, checkKey, QUICKLY));
  if (key[0]?.status === "problem") return [...open, ...key, skipped("log", "needs the key")];
  if (!workspace) return [...open, ...key, skipped("log", "needs the project")];
  const log = await attempt("log", () => withServer(env, (server) => checkLog(server, workspace), QUICKLY));
  return [...open, ...key, ...log];
}

function withMoveRemedy(cause: unknown): never {
  if (!hasReason(cause, "unreachable")) throw cause;
  throw new Error(`${(cause as Error).message}. If it has moved, run: recall connect NEW_URL`, { cause });
}

function checkWithoutKey(env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const url = requireServerUrl(env);
  // These calls carry no secret.
  return withClient(refusingOlder({ ...QUICKLY, url, allowCleartext: true }), async (client) => {
    let date: string | null = null;
    const onHeader = (headers: Headers) => (date = headers.get("date"));
    const { troubles } = await client.status.getHealth({}, { onHeader }).catch(withMoveRemedy);
    const clock = checkClock(date);
    // Not problems: this machine is in order, and the other checks can still run.
    const found = troubles.map(({ kind, message }) => warning("server", `${kind}: ${message}`));
    const state = found.length > 0 ? found : [ok("server", `${url} is healthy`)];
    return [...state, await checkVersion(client), clock];
  });
}

async function checkVersion({ status }: RecallClient): Promise<Finding> {
  const { server, minClient } = await status.getDiscovery({});
  const isBefore = (version = "") => isEarlier(VERSION, version);
  const both = `this is ${VERSION}, and the server is ${server?.version}`;
  const remedy = "run 'recall upgrade'";
  if (isBefore(minClient)) return problem("version", `${both}, which needs ${minClient}; ${remedy}`);
  return isBefore(server?.version) ? warning("version", `${both}; ${remedy}`) : ok("version", both);
}

function checkClock(date: string | null): Finding {
  if (!date) return skipped("clock", "the server's answer has no date");
  // The header has whole seconds.
  const ahead = Math.floor((Date.now() - Date.parse(date)) / SECOND_MS);
  if (ahead <= MAX_AHEAD_SECONDS && -ahead <= MAX_AGE_SECONDS)
    return ok("clock", "close enough to the server's");
  const offset = `${count(Math.abs(ahead), "second")} ${ahead > 0 ? "ahead of" : "behind"} the server`;
  return problem("clock", `this machine is ${offset}, which then refuses its signatures; set the clock`);
}

async function checkKey({ env, url, client, device }: Server): Promise<Finding[]> {
  if (!device) {
    await client.sync.listProjects({ pageSize: 1 });
    return [ok("key", "the server accepts RECALL_TOKEN")];
  }
  const { name, scope, authkeyExpiresAt } = await client.enrollment.getOwnDevice({});
  const path = devicePath(env, url);
  const isExposed = process.platform !== "win32" && (statSync(path).mode & 0o077) !== 0;
  return [
    ok("key", `this machine is ${name}, with the ${scope} scope`),
    ...(isExposed ? [problem("key", `other users can read it; run: chmod 600 ${shellWord(path)}`)] : []),
    ...authkeyProblems(authkeyExpiresAt).map((expiry) => warning("key", explain(expiry))),
  ];
}

async function checkLog(server: Server, workspace: Workspace): Promise<Finding[]> {
  const [fork] = ofKind((await syncWith(server, workspace, { dryRun: true })).problems, "fork");
  if (fork) return [problem("log", explain(fork))];
  const { size } = await latestCheckpoint(server.client);
  return [ok("log", `it extends what this machine has seen, up to leaf ${size - 1}`)];
}

/** Whether a Claude Code session started here would sync. */
async function checkSession(): Promise<Finding[]> {
  const machine = thisMachine();
  const { file, faults, warning: caveat } = await checkHooks(projectAt(), machine);
  if (!file && registeredAgents(machine).length > 0)
    return [skipped("hooks", "Claude Code is not set up here; if you use it, run 'recall init'")];
  if (faults.length > 0) return faults.map((fault) => problem("hooks", fault));
  return [caveat ? warning("hooks", caveat) : ok("hooks", `installed in ${file}`)];
}

/** The same for the agents that use `recall mcp`. */
async function checkOtherAgents(): Promise<Finding[]> {
  const found = await checkAgents(thisMachine());
  return found.map(({ status, message }) => finding(status)("agents", message));
}

/** Notes that may belong in this checkout, and do not reach it. */
async function checkOtherNotes(project: Project): Promise<Finding[]> {
  const moved = formerPlaces(project, thisMachine());
  // A server that fails has its own finding.
  const hints = await withServer(project.env, (server) => lookAround(server, project), QUICKLY).catch(
    () => [],
  );
  return [...moved, ...hints].map((hint) => warning("project", hint));
}

/** Whether the notes sync, and whether Claude Code can find its way to each. */
function checkWorkspace(workspace: Workspace, flags: string, project: Project | undefined): Finding[] {
  // Those two have checks of their own.
  const problems = statusOf(workspace).problems.filter(({ kind }) => kind !== "fork" && kind !== "authkey");
  const review = checkNotes(workspace, project?.checkout);
  const { faults, doubts } = summarize(review.findings, flags);
  const findings = [
    ...problems.map((found) => {
      const finding = needsPerson(found) || found.kind === "clash" ? problem : warning;
      return finding("notes", `${LABELS[found.kind]}: ${explain(found, flags)}`);
    }),
    ...(project && ofKind(problems, "missing").length > 0 ? [warning("notes", MAYBE_IN_ACCOUNT)] : []),
    ...faults.map((fault) => problem("notes", fault)),
    ...doubts.map((doubt) => warning("notes", doubt)),
  ];
  return findings.length > 0 ? findings : [ok("notes", `${count(review.notes, "file")}, with nothing amiss`)];
}
