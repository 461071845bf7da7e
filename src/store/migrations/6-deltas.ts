export const DELTAS = ``;
