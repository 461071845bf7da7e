/** Asserts that a call is refused for that reason, and returns the error. */
export async function refused(t, call, reason) {
  const error = await t.throwsAsync(call);
  t.is(error.reason, reason, error.message);
  return error;
}

/** The reason that each settled call was refused for, or "ok", sorted. */
export async function outcomes(calls) {
  return (await Promise.allSettled(calls))
    .map((result) => result.reason?.reason ?? result.status.replace("fulfilled", "ok"))
    .sort();
}
