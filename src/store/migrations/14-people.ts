export const PEOPLE = "";
