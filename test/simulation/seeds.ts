export const DEFAULT_SEEDS = 40;

/** `RECALL_SEEDS=FIRST-LAST` runs just those, and `RECALL_SEEDS=N` one. */
const [FIRST, LAST = FIRST] = (process.env.RECALL_SEEDS ?? `1-${DEFAULT_SEEDS}`).split("-").map(Number);

export const SEEDS = Array.from({ length: LAST - FIRST + 1 }, (_, at) => FIRST + at);
