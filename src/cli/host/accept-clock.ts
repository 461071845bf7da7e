import type { Command } from "commander";
import { correctDates } from "../../notes/clock-jumps.js";
import { redateSnapshots } from "../../server/backups.js";
import { duration, hostClock } from "../../server/timekeeper.js";
import { HOST, type Transaction } from "../../store/transaction.js";
import { examples } from "../options.js";
import { confirm, printJson, say } from "../terminal.js";
import { type ChangeOptions, changeOptions, configOf, rehearse, withStore } from "./host-store.js";

export function defineAcceptClock(command: Command): void {
  changeOptions(examples(command, "recall-server accept-clock --dry-run"))
    .description(
      "Takes this machine's clock as right, and moves back the versions and expiries that are dated after it. A server does that by itself, unless it cannot tell which time was the wrong one. The server may be running.",
    )
    .action(async (options: ChangeOptions) => {
      const { dryRun = false, json } = options;
      const config = configOf(command);
      const change = (tx: Transaction) => correctDates(tx, hostClock.uptime?.());
      const aheadMs = await withStore(config, options, async (store) => {
        const plan = await rehearse(store, change);
        if (dryRun || plan === 0) return plan;
        await confirm(
          `Move what is dated after ${new Date().toUTCString()} back by ${duration(plan)}?`,
          options,
        );
        const done = await store.write(HOST, change);
        redateSnapshots({ config, store, clock: hostClock }, done);
        return done;
      });
      if (json) printJson({ dryRun, aheadMs });
      else if (aheadMs === 0) say("Nothing is dated after this machine's clock.");
      else say(`${dryRun ? "Would move" : "Moved"} versions and expiries back by ${duration(aheadMs)}.`);
    });
}
