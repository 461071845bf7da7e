export const WORKER_TOKENS = ``;
