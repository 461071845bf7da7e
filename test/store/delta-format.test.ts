import test from "ava";
import fc from "fast-check";
import { packText, unpackText } from "../../src/store/delta-format.js";
import { SEED } from "../support/soak.js";

const pieces = fc.array(fc.string({ unit: "binary", maxLength: 60 }), { minLength: 1, maxLength: 12 });
const picks = fc.array(fc.nat(), { maxLength: 200, size: "max" });

test("any text comes back, alone and from any base that shares pieces with it", (t) => {
  fc.assert(
    fc.property(pieces, picks, picks, (pieces, ...picked) => {
      const [text, base] = picked.map((picks) =>
        Buffer.from(picks.map((n) => pieces[n % pieces.length]).join("")),
      );
      t.true(unpackText(packText(text)).equals(text));
      t.true(unpackText(packText(text, base), base).equals(text));
    }),
    { seed: SEED, numRuns: 200 },
  );
});
