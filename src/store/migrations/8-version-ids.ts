export const VERSION_IDS = ``;
