import { readFileSync } from "node:fs";
import test from "ava";
import fc from "fast-check";
import { parseCode } from "../../src/protocol/ids.js";
import { checkFilePath } from "../../src/protocol/names.js";
import { matchesPattern } from "../../src/protocol/pattern.js";
import { readAlike } from "../../src/protocol/skeletons.js";
import { VERSION } from "../../src/protocol/version.js";

test("the version is the package's", (t) => {
  t.is(VERSION, JSON.parse(readFileSync("package.json", "utf8")).version);
});

test("a path may look odd, but never leave its directory", (t) => {
  for (const path of ["..x.md", "a/..b/c.md", "é:x.md", "ab:c.md", "a b.md"])
    t.notThrows(() => checkFilePath(path), path);
  for (const path of [
    "",
    "/a",
    "\\a",
    "C:a",
    "..",
    "a/../b",
    "a\\..\\b",
    "a\0",
    "\ud800",
    "é".repeat(2049),
  ]) {
    t.is(t.throws(() => checkFilePath(path)).reason, "invalid_argument", path);
  }
});

test("patterns match as the obvious regular expression does", (t) => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  const agrees = (pattern, key) =>
    matchesPattern(pattern, key) === new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(key);
  t.notThrows(() =>
    fc.assert(fc.property(text("a", "/", "*"), text("a", "b", "/"), agrees), { seed: 1, numRuns: 5000 }),
  );
});

test("a code is read whatever its case and punctuation", (t) => {
  t.is(parseCode(" bcdf ghjk\n", 2), "BCDF-GHJK");
  t.throws(() => parseCode("BCDF-GHJ", 2), { message: /8 letters/ });
});

test("names that a person could confuse read alike", (t) => {
  for (const name of ["laptop", "1aptop", "LAPTOP", "lаptop", "ｌaptop"])
    t.true(readAlike(name, "Laptop"), name);
  t.false(readAlike("laptop-2", "Laptop"));
});
