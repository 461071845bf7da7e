/** The name that the MCP server is registered under. */
export const SERVER_NAME = "recall";

/** What a model is told of the tools. Codex shows only the first line, so that one stands alone. */
export const GUIDANCE = [
  "The user's memory of this project, shared with their other agents and machines: call search_notes before you ask or guess, and save_note when you learn something that a later session should know.",
  "Each note is a short Markdown file about one thing, and MEMORY.md lists them. Use read_note to open one, and edit_note to correct it rather than saving a second.",
  "Save preferences, decisions and their reasons, and traps. Do not save secrets, or what the code or git history already shows.",
  "A note whose path starts with global/ is for all of the user's projects, and one under machine/ for this machine only. If the project has a team, it reads team-notes/, so save there only what the user asks to share.",
].join("\n");
