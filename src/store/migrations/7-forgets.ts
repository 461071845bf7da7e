export const FORGETS = ``;
