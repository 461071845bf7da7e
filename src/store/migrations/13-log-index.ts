export const LOG_INDEX = "";
