import type { Context } from "../context.js";

/** Work that the server repeats by itself. */
export interface Task {
  name: string;
  /** From the end of one run to the start of the next. The first run is at start. */
  everyMs: number;
  run(): unknown;
}

export interface Schedule {
  /** Resolves once the runs that are under way have ended. */
  settled(): Promise<void>;
  stop(): Promise<void>;
}

/** A run that fails is logged, and the next one comes as usual. */
export function schedule({ clock, log }: Context, tasks: Task[]): Schedule {
  const running = new Map<Task, Promise<void>>();
  const timers = new Map<Task, () => void>();
  let stopped = false;

  async function run(task: Task): Promise<void> {
    try {
      await task.run();
    } catch (error) {
      log.error({ err: error, task: task.name }, "maintenance failed");
    }
    if (!stopped)
      timers.set(
        task,
        clock.after(task.everyMs, () => start(task)),
      );
  }
  const start = (task: Task) => running.set(task, run(task));
  const settled = async () => void (await Promise.all(running.values()));

  for (const task of tasks) start(task);
  return {
    settled,
    stop() {
      stopped = true;
      for (const cancel of timers.values()) cancel();
      return settled();
    },
  };
}
