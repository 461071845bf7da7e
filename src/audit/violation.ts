/** A rule of the log that is broken. `seq` is the first bad leaf, when the fault lies in one. */
export class Violation extends Error {
  override name = "Violation";

  constructor(
    readonly reason: string,
    readonly seq?: number,
  ) {
    super(seq === undefined ? reason : `leaf ${seq}: ${reason}`);
  }
}

export function must(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new Violation(otherwise);
}
