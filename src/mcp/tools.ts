// What a model is offered. Each tool's work is loaded at its first call. An argument that a tool does not know is
// ignored, because some agents add their own to every tool.
import type { ToolAnnotations } from "@modelcontextprotocol/server";
import * as z from "zod/v4";
import { NOTE_TYPES } from "../agents/claude/note-format.js";
import type { Call } from "./call.js";

/** The server takes 1,024 bytes, and says so if these are more. */
const MAX_SEARCH_CHARACTERS = 1024;
const MAX_DESCRIPTION_CHARACTERS = 300;

export interface Tool<Input = unknown> {
  title: string;
  description: string;
  inputSchema: z.ZodType<Input>;
  annotations: ToolAnnotations;
  /** Resolves to the text for the model. What it throws says what to do next. */
  run(call: Call, input: Input): Promise<string>;
}

const tool = <Input>(definition: Tool<Input>): Tool => definition;

const READS = { readOnlyHint: true, openWorldHint: false };
const WRITES = { readOnlyHint: false, openWorldHint: false };

const path = z
  .string()
  .describe("The note's path as the index lists it, such as deploy.md or global/style.md");
const offset = z.int().min(0).optional().describe("Where to go on, as the last page of a long text said");

const reading = () => import("./reading.js");
const writing = () => import("./writing.js");

export const TOOLS: Record<string, Tool> = {
  search_notes: tool({
    title: "Search the notes",
    description:
      "Finds the notes that best answer a question, with their matching lines. Use read_note for the whole of one.",
    inputSchema: z.object({
      text: z.string().trim().min(1).max(MAX_SEARCH_CHARACTERS).describe("A question, or a few words"),
    }),
    annotations: READS,
    run: async (call, { text }) => (await import("./search.js")).search(call, text),
  }),
  read_note: tool({
    title: "Read a note",
    description: "Gives a note's current text. MEMORY.md is the index of all notes.",
    inputSchema: z.object({ path, offset }),
    annotations: READS,
    run: async (call, input) => (await reading()).read(call, input),
  }),
  save_note: tool({
    title: "Save a note",
    description:
      "Saves a new note, and lists it in the index. Search first: to add to a note or correct it, use edit_note. " +
      "It replaces an existing note only once you have read it. Earlier texts stay in the history.",
    inputSchema: z.object({
      path: path.describe(
        "A short name for the topic, such as deploy.md. Start it with global/ for all of the user's projects",
      ),
      description: z
        .string()
        .trim()
        .min(1)
        .max(MAX_DESCRIPTION_CHARACTERS)
        .describe("One line for the index: what the note tells"),
      content: z.string().describe("The note in Markdown, without frontmatter"),
      type: z
        .enum(NOTE_TYPES)
        .optional()
        .describe("About the user, their feedback on your work, the project (the default), or where to look"),
    }),
    annotations: { ...WRITES, destructiveHint: false, idempotentHint: true },
    run: async (call, input) => (await writing()).save(call, input),
  }),
  edit_note: tool({
    title: "Edit a note",
    description: "Replaces one exact passage of a note. To add lines, replace a line with itself and them.",
    inputSchema: z.object({
      path,
      old_text: z.string().min(1).describe("The passage as read_note shows it. It must occur exactly once"),
      new_text: z.string().describe("What takes its place. Empty removes it"),
    }),
    annotations: { ...WRITES, destructiveHint: true, idempotentHint: false },
    run: async (call, input) => (await writing()).edit(call, input),
  }),
  delete_note: tool({
    title: "Delete a note",
    description:
      "Deletes a note that is wrong or no longer needed, and its index line, on every machine. Its history stays.",
    inputSchema: z.object({ path }),
    annotations: { ...WRITES, destructiveHint: true, idempotentHint: true },
    run: async (call, input) => (await writing()).remove(call, input),
  }),
  note_history: tool({
    title: "Show a note's history",
    description:
      "Lists who changed a note and when, also if it was deleted. With a version, gives the text that it had then.",
    inputSchema: z.object({
      path,
      version: z.int().min(1).optional().describe("A number from the list"),
      offset,
    }),
    annotations: READS,
    run: async (call, input) => (await reading()).history(call, input),
  }),
  review_notes: tool({
    title: "Review the notes",
    description:
      "Finds notes that contradict or repeat each other, name files that are gone, or are missing from the index.",
    inputSchema: z.object({}),
    annotations: READS,
    run: async (call) => (await reading()).review(call),
  }),
};
