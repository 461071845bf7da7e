export const SEARCH = "";
