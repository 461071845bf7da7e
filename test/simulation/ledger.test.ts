import test from "ava";
import { createDevice } from "../support/device.js";
import { INDEX, Ledger } from "./ledger.js";

/** Two devices and the server all hold t0 and t1 in `a.md`. Each test then plays a server or an engine that errs. */
function setup() {
  const devices = ["a", "b"].map((name) => createDevice(undefined, { name, client: {} }));
  const [a, b] = devices;
  const ledger = new Ledger(devices, [INDEX, "a.md"]);
  let pushes = 0;

  /** The owner saves `content`, or deletes the note, and the server answers that push by holding `result`. */
  function push(device, content, result) {
    if (content === undefined) device.remove("a.md");
    else device.write("a.md", content);
    ledger.edited(device, "a.md");
    const changes = [{ pushId: pushes++, filePath: "a.md", content }];
    ledger.sent(device, changes);
    ledger.arrived(changes, result === undefined ? {} : { "a.md": result });
    ledger.answered(changes);
    ledger.synced(device, ["a.md"], {});
  }

  for (let count = 0; count < 3; count++) ledger.newTag("a.md");
  push(a, "t0 t1", "t0 t1");
  b.write("a.md", "t0 t1");
  ledger.received(b, "a.md", undefined);
  return { ledger, a, b, push };
}

const WRONG_NOTES = {
  "t1 was accepted, and is missing from the server": { "a.md": "t0" },
  "t1 is there twice": { "a.md": "t0 t1 t1" },
  "t1 is in MEMORY.md, but was written in a.md": { "a.md": "t0", [INDEX]: "t1" },
};

for (const [fault, notes] of Object.entries(WRONG_NOTES)) {
  test(`the ledger notices that ${fault}`, (t) => {
    const { ledger } = setup();
    ledger.check(notes);
    t.deepEqual(ledger.faults, [fault]);
  });
}

test("a stale copy may not bring back a line that it shares with the server's history", (t) => {
  const { ledger, a, b, push } = setup();
  push(a, "t0", "t0");
  push(b, "t0 t1 t2", "t0 t1 t2");
  t.deepEqual(ledger.faults, ["t1 came back"]);
});

test("a device that lost its state may bring a line back, but not a second time", (t) => {
  const { ledger, a, b, push } = setup();
  push(a, "t0", "t0");
  ledger.lostState(b);
  push(b, "t0 t1 t2", "t0 t1 t2");
  t.deepEqual([ledger.faults, ledger.counts.excused], [[], 1]);
  push(b, "t0 t2", "t0 t2");
  ledger.check({ "a.md": "t0 t1 t2" });
  t.deepEqual(ledger.faults, ["t1 came back"]);
});

test("a delete may be declined only if the note has changed since its sender saw it", (t) => {
  const unchanged = setup();
  unchanged.push(unchanged.a, undefined, "t0 t1");
  t.is(unchanged.ledger.faults[0], "t0 is still on the server, though a removed it and synced");

  const { ledger, a, b, push } = setup();
  push(b, "t0 t1 t2", "t0 t1 t2");
  push(a, undefined, "t0 t1 t2");
  t.deepEqual(ledger.faults, []);
});
