export interface Row {
  work: string;
  ours: string;
  baseline?: string;
  /** The figure that the target is about. */
  result: string;
  target: string;
  /** Missing if the row was skipped. */
  isMet?: boolean;
}

export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? Number.NaN;
}

export const median = (values: number[]) => quantile(values, 0.5);

export const show = (value: number, unit: string) =>
  `${value.toLocaleString("en", { maximumSignificantDigits: 3 })}${unit}`;

export async function timed(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Runs the measures in turn, again and again, so that a slow moment hits all alike. The first round only warms up. */
export async function medians<Name extends string>(
  rounds: number,
  measures: Record<Name, () => Promise<number>>,
): Promise<Record<Name, number>> {
  const entries = Object.entries<() => Promise<number>>(measures);
  const samples = entries.map((): number[] => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [at, [, measure]] of entries.entries()) samples[at]?.push(await measure());
  }
  const results = entries.map(([name], at) => [name, median(samples[at]?.slice(1) ?? [])]);
  return Object.fromEntries(results);
}

type Bound = { atLeast: number } | { atMost: number };

const holds = (value: number, bound: Bound) =>
  "atLeast" in bound ? value >= bound.atLeast : value <= bound.atMost;
const wording = (bound: Bound, unit: string) =>
  ("atLeast" in bound ? `≥ ${bound.atLeast}` : `≤ ${bound.atMost}`) + unit;

/** A baseline of NaN is one whose program is missing. */
export function ratio(
  work: string,
  unit: string,
  ours: number,
  [name, theirs]: [string, number],
  bound: Bound,
): Row {
  const row = { work, ours: show(ours, unit), target: wording(bound, "×") };
  if (Number.isNaN(theirs)) return { ...row, baseline: `${name}: not on PATH`, result: "" };
  const times = ours / theirs;
  return {
    ...row,
    baseline: `${name}: ${show(theirs, unit)}`,
    result: `${times.toFixed(2)}×`,
    isMet: holds(times, bound),
  };
}

export function amount(work: string, unit: string, ours: number, bound: Bound, result = ""): Row {
  return { work, ours: show(ours, unit), result, target: wording(bound, unit), isMet: holds(ours, bound) };
}
