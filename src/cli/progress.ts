import { note } from "./output.js";

const EVERY_MS = 2000;

/** Returns a function to call at each step of long work. It says how far the work is, at most every two seconds. */
export function progress(verb: string, noun: string): (done: number, total: number) => void {
  let due = performance.now() + EVERY_MS;
  return (done, total) => {
    if (performance.now() < due) return;
    due = performance.now() + EVERY_MS;
    note(`${verb} ${done.toLocaleString("en")} of ${total.toLocaleString("en")} ${noun}`);
  };
}
