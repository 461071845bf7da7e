import { ConnectError } from "@connectrpc/connect";
import { ErrorDetailSchema } from "../../gen/recall/v1/error_pb.js";
import { type Reason, Refusal } from "../protocol/refusal.js";

// The server words its refusals for programs and terminals. This file puts them in the page's words.

const BY_REASON: Partial<Record<Reason, string>> = {
  stale_base: "The note has changed since you opened it. Look at what it holds now, then decide again.",
  stale_limits: "This was changed elsewhere after you opened it. Look at what it is now, then decide again.",
  forgotten: "The owner has erased that text from the note's history.",
  csrf_mismatch: "This browser has signed in again elsewhere. Reload the page.",
  job_not_failed: "That job has been retried already.",
  rate_limited: "The server is getting too many requests from here. Wait a minute, then try again.",
};

/** For reasons that cover several causes. */
const BY_MESSAGE: [message: RegExp, sentence: string][] = [
  [/^this token was rotated/, "The root token was replaced. Get the new one from recall-server token."],
  [/^this token has expired/, "This token has expired. Sign in with another."],
  [/^this token was withdrawn/, "This token was revoked. Sign in with another."],
  [
    /^the bearer token is not/,
    "That is not one of this server's tokens. It may have been cut short, or be a root token that was replaced.",
  ],
  [/^(this session has ended|no credential was sent)/, "Your session has ended."],
  [/^page_token /, "This link leads to no page of the list. Go back to the one before."],
  [/^text must hold 1 to (\d+) words.*/, "Search for 1 to $1 words, made of letters or digits."],
];

const FIELDS: Record<string, string> = {
  project_key: "the project's name",
  file_path: "the note's name",
  user_code: "the code",
  bootstrap_code: "the bootstrap code",
  expires_in_days: "the number of days",
  max_devices: "the number of devices",
  version_id: "the version",
};

/** The server may give these after it has made the change. */
const UNCERTAIN: (Reason | undefined)[] = [undefined, "timeout", "internal", "storage_failed"];

/** The stable name of what the server refused a call for. */
export function reasonOf(error: unknown): Reason | undefined {
  return ConnectError.from(error).findDetails(ErrorDetailSchema)[0]?.reason as Reason | undefined;
}

/** Whether a call that failed this way may have done its work all the same. */
export function mayHaveBeenDone(error: unknown): boolean {
  return error instanceof ConnectError && UNCERTAIN.includes(reasonOf(error));
}

/** A failure as a sentence for the reader. An error that the page itself threw is in its words already. */
export function explain(error: unknown): string {
  if (error instanceof Refusal) return asSentence(error.message);
  if (!(error instanceof ConnectError)) return error instanceof Error ? error.message : String(error);
  const reason = reasonOf(error);
  if (!reason) return "The server did not answer. Check the connection, then try again.";

  const { rawMessage } = error;
  for (const [message, sentence] of BY_MESSAGE) {
    const [matched] = message.exec(rawMessage) ?? [];
    if (matched) return matched.replace(message, sentence);
  }
  const withoutCommand = rawMessage.replace(/; [^;]*'recall [^;]*$/, "");
  const reworded = withoutCommand.replace(/^[a-z]+_\w+/, (field) => FIELDS[field] ?? field);
  return BY_REASON[reason] ?? asSentence(reworded);
}

/** Leaves a name that begins it, such as `acme/app`, as it is. */
export function asSentence(message: string): string {
  return `${message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase())}.`;
}
