export const RENAMES = ``;
