export interface Question {
  instructions: string;
  /** Note text goes here, and never into the instructions. */
  data: Record<string, string>;
}

/** The model gave no whole answer. `why` holds no note text. */
export type ModelFailure = { kind: "failed"; why: string };

export type Reply = { kind: "answered"; text: string } | ModelFailure;

export interface ModelStatus {
  available: boolean;
  loggedIn: boolean;
  error?: string;
}

/** Both calls resolve promptly once `signal` aborts. */
export interface Model {
  ask(question: Question, signal: AbortSignal): Promise<Reply>;
  /** Costs no request to the model. */
  status(signal: AbortSignal): Promise<ModelStatus>;
}
