import { isIPv6 } from "node:net";
import { type Logger, pino } from "pino";
import { type Clock, HOUR_MS } from "../platform/clock.js";
import { keepByteOrderMarks } from "../protocol/keep-bom.js";
import { sha256 } from "../protocol/sha256.js";
import { VERSION } from "../protocol/version.js";
import { IN_MEMORY } from "../store/database.js";
import { followLinks, takeServerLock } from "../store/database-files.js";
import { Reserve } from "../store/reserve.js";
import type { Store } from "../store/store.js";
import { SERVER } from "../store/transaction.js";
import { followRootToken, loadRootToken } from "./auth/root-token.js";
import { Checkpoints } from "./checkpoints.js";
import type { Config } from "./config.js";
import type { Context } from "./context.js";
import { createDispatch } from "./http/dispatch.js";
import { listen } from "./http/listener.js";
import { maintenanceTasks, schedule } from "./maintenance.js";
import { Merges } from "./merges.js";
import { hasDatabase, openUpgraded, refuseIfLost } from "./open-store.js";
import { recordSettings } from "./recorded-settings.js";
import { createOperations } from "./services/index.js";
import { offerBootstrap } from "./services/passkeys.js";
import { hostClock, Timekeeper } from "./timekeeper.js";
import { Wakeups } from "./wakeups.js";

/** Past this, lines are dropped, so that a slow reader of the log cannot stall or bloat the server. */
const MAX_UNWRITTEN_BYTES = 16 * 1024 * 1024;

export interface ServerOptions {
  clock?: Clock;
  log?: Logger;
  /** Issue a `bootstrapCode` if no passkey exists yet. Set it only if a person will be shown that code. */
  bootstrap?: boolean;
}

export interface RunningServer {
  /** Where it can be reached from this machine. */
  url: string;
  context: Context;
  /** With the root token, it registers the first passkey. */
  bootstrapCode?: string;
  /** Resolves once the background work that is under way has ended. */
  settled(): Promise<void>;
  /** Gives new connections the certificate that its files hold now. If they are bad, it logs why and keeps the old. */
  reloadCertificate(): void;
  /** Ends streams, finishes requests under way, and leaves the database whole in its one file. */
  stop(): Promise<void>;
}

/** Resolves once the server is listening. */
export async function startServer(config: Config, options: ServerOptions = {}): Promise<RunningServer> {
  const { clock = hostClock, log = jsonLog(config.logLevel) } = options;
  keepByteOrderMarks();
  const unlock = takeServerLock(config.dbPath);
  let store: Store | undefined;
  try {
    const reserve = config.dbPath === IN_MEMORY ? undefined : new Reserve(followLinks(config.dbPath));
    // A start creates files, and must work on a full disk too.
    reserve?.makeRoom();
    // Before the refusal, so that the commands which it names find the backups.
    if (!hasDatabase(config.dbPath)) recordSettings(config);
    refuseIfLost(config, clock.now());
    store = await openUpgraded(config, clock, (news) => log.warn(news), reserve);
    recordSettings(config);
    const timekeeper = new Timekeeper({ config, clock, log, store });
    // Before the first write that is dated.
    await timekeeper.check();
    return await serve(
      {
        config,
        clock,
        log,
        store,
        rootTokenSha256: sha256(loadRootToken(config)),
        startedAt: clock.now(),
        port: config.port,
        reservedNonces: new Set(),
        failingTasks: new Map(),
        checkpoints: await Checkpoints.open(store),
        wakeups: new Wakeups(clock),
        merges: new Merges(store, clock),
        timekeeper,
      },
      unlock,
      options,
    );
  } catch (error) {
    store?.close();
    unlock();
    throw error;
  }
}

async function serve(context: Context, unlock: () => void, options: ServerOptions): Promise<RunningServer> {
  const { config, log, store, wakeups } = context;
  followRootToken(context);
  store.onCommit((commit) => wakeups.announce(commit));
  const dispatch = createDispatch(context, createOperations(context));
  const bootstrapCode = options.bootstrap ? await offerBootstrap(context) : undefined;
  await store.write(SERVER, (tx) => tx.record({ action: "start", subject: { version: VERSION } }));

  const listener = await listen(config, dispatch);
  context.port = listener.port;
  const reload = { name: "reload the certificate", everyMs: HOUR_MS, run: listener.reloadCertificate };
  const maintenance = schedule(context, [...maintenanceTasks(context), reload]);
  const url = localUrl(config, listener.port);
  log.info({ url, version: VERSION, leaves: store.tree.size }, "listening");

  async function stop(): Promise<void> {
    wakeups.stop();
    await Promise.all([listener.close(), maintenance.stop()]);
    await context.timekeeper
      .note()
      .catch((error) => log.warn({ err: error }, "the time of the stop was not noted"));
    if (!store.close())
      log.warn("a reader or a full disk left commits in the -wal file; keep it with the database");
    unlock();
    log.info("stopped");
  }

  let stopping: Promise<void> | undefined;
  return {
    url,
    context,
    bootstrapCode,
    settled: maintenance.settled,
    reloadCertificate: () => maintenance.runNow(reload),
    stop: () => (stopping ??= stop()),
  };
}

function localUrl({ host, tls }: Config, port: number): string {
  const name = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;
  return `${tls ? "https" : "http"}://${isIPv6(name) ? `[${name}]` : name}:${port}`;
}

/** Logs to stdout. Lines that cannot be written, as on a full disk, wait for the next one and stop nothing. */
function jsonLog(level: string): Logger {
  const destination = pino.destination({ sync: false, maxLength: MAX_UNWRITTEN_BYTES });
  destination.on("error", () => {});
  // At exit, pino would try a failing write for ever.
  destination.once("error", () => process.prependListener("exit", () => destination.destroy()));
  // After a failed write, pino retries only when it takes a new line. With its buffer full, only an empty one fits.
  destination.on("drop", () => destination.write(""));
  const formatters = { level: (level: string) => ({ level }) };
  return pino({ level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters }, destination);
}
