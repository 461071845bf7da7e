export const SESSIONS = "";
