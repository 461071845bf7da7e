export interface Finding {
  check: "server" | "version" | "clock" | "key" | "log" | "hooks" | "project" | "notes";
  /** A warning fails nothing. A check is skipped when it depends on one that failed, or does not apply. */
  status: "ok" | "warning" | "problem" | "skipped";
  /** Unless all is well, it ends with the remedy. */
  message: string;
}

const finding =
  (status: Finding["status"]) =>
  (check: Finding["check"], message: string): Finding => ({ check, status, message });

export const ok = finding("ok");
export const warning = finding("warning");
export const problem = finding("problem");
export const skipped = finding("skipped");

/** Whatever a check throws has a cause and a remedy already, and is its finding. */
export async function attempt(
  check: Finding["check"],
  run: () => Finding[] | Promise<Finding[]>,
): Promise<Finding[]> {
  try {
    return await run();
  } catch (error) {
    return [problem(check, (error as Error).message)];
  }
}
