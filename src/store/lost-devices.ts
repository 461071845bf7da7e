// A restore loses the devices that were enrolled after its snapshot. The server no longer accepts them, but remembers
// what they were, so that a machine that connects again gets no more than it had.
import { type DeviceRow, findDevice } from "./devices.js";
import { readSetting, writeSetting } from "./settings.js";
import type { Reader } from "./sql.js";
import type { Transaction } from "./transaction.js";

export function lostDevices(db: Reader): DeviceRow[] {
  return JSON.parse(readSetting(db, "lost_devices") ?? "[]");
}

export function findLostDevice(db: Reader, id: string): DeviceRow | undefined {
  return lostDevices(db).find((device) => device.id === id);
}

/** The devices that a restore must not forget. A live ephemeral one just enrolls again, with its authkey's terms. */
export function devicesToRemember(replaced: Reader): DeviceRow[] {
  const rows = replaced.all<DeviceRow>("SELECT * FROM devices WHERE NOT ephemeral OR revoked_at IS NOT NULL");
  return [...lostDevices(replaced), ...rows];
}

/** Keeps those of a replaced database's devices that this one lacks. The latest word on each counts. */
export function rememberLostDevices(tx: Transaction, devices: DeviceRow[]): void {
  const byId = new Map([...lostDevices(tx), ...devices].map((device) => [device.id, device]));
  const lost = [...byId.values()].filter(({ id }) => !findDevice(tx, id));
  writeSetting(tx, "lost_devices", JSON.stringify(lost));
}
