// Buffers and WebAssembly are outside the heap's limit, so this limits the whole process, and finds the room that
// has added the most to it.
import { writeSync } from "node:fs";
import { options } from "./options.ts";
import { enter, type Tenant, tenants } from "./running.ts";

const limit = Number(options["max-rss"] ?? Infinity);
/** From here on, every turn is measured. */
const high = 0.75 * limit;
/** Code that ran for fewer milliseconds cannot have filled much memory. */
const longRun = 1;

let rss = process.memoryUsage.rss();
let measured = 0;

/** Charges a room with what its code has just added, and ends the process if that is past the limit. */
export function checkMemory(tenant: Tenant, began: number, now: number): void {
  const charged = now - began > longRun || rss > high || options.alone;
  if (!charged && now - measured < 1000) return;
  const before = rss;
  rss = process.memoryUsage.rss();
  measured = now;
  if (charged) tenant.growth += rss - before;
  if (rss <= limit) return;
  let largest = tenant;
  for (const other of tenants.values()) if (other.growth > largest.growth) largest = other;
  if (largest !== tenant) enter(largest);
  writeSync(2, "out of memory");
  process.exit(1);
}
