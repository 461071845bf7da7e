import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A new directory that is removed when the test ends. */
export function tempDir(t) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "recall-")));
  t.teardown(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}
