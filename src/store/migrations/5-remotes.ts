export const REMOTES = ``;
