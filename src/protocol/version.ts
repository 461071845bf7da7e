/** The same as in package.json; a test holds them together. */
export const VERSION = "1.0.0";

/** The value of the `Recall-Protocol` header. */
export const PROTOCOL = 1;
