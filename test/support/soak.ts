/** `long` under `npm run soak`, and `short` under `npm test`. */
export const rounds = (short, long) => (process.env.RECALL_SOAK === "1" ? long : short);

/** Fixed, so that a failure can be repeated. RECALL_SEED tries another. */
export const SEED = Number(process.env.RECALL_SEED ?? 1);
