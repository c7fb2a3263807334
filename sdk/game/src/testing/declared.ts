import type { Definition } from "../game.ts";
import type { Duration, RoomType } from "../room-type.ts";
import { typesOf } from "../runtime/pairing.ts";

/** A room type with nothing left out. Times are in microseconds. */
export type Declared = ReturnType<typeof resolve>;

export const second = 1_000_000;

const plain: RoomType = {
  tickRate: 30,
  capacity: 16,
  snapshotInterval: "1s",
  grace: "30s",
  onGraceEnd: "release_seat",
  emptyTimeout: "1m",
  onDrain: "transfer",
  onLoss: "replace",
};

const units: Record<string, number> = { ms: 1e3, s: 1e6, m: 60e6, h: 3600e6, d: 86400e6 };

export function micros(what: string, duration: Duration): number {
  const [, count, unit = ""] =
    /^(.+?)(ms|[smhd])$/.exec(typeof duration === "number" ? `${duration}ms` : duration) ?? [];
  const time = Math.round(Number(count) * (units[unit] ?? NaN));
  if (time >= 0 && Number.isSafeInteger(time)) return time;
  throw new RangeError(`${what} is ${duration}: give milliseconds, or a number with its unit, such as "30s"`);
}

export function whole(what: string, count: number, least: number, most = Infinity): number {
  if (Number.isInteger(count) && count >= least && count <= most) return count;
  throw new RangeError(`${what} is ${count}: give a whole number from ${least}${most < Infinity ? ` to ${most}` : ""}`);
}

export function declaredOf(game: Definition, asked: string | Partial<RoomType> = {}): Declared {
  const types = game.types ?? [];
  const name = typeof asked === "string" ? asked : asked.name;
  const named = typesOf(game).find((type) => (type.name ?? game.name) === name);
  if (typeof asked === "string" && !named) throw new Error(`game "${game.name}" has no room type "${asked}"`);
  return resolve({ name: game.name, ...(named ?? types[0] ?? plain), ...(typeof asked === "string" ? {} : asked) });
}

export function resolve(type: RoomType & { name: string }) {
  const what = (key: string) => `the ${key} of room type "${type.name}"`;
  const time = (key: keyof RoomType, duration: Duration) => micros(what(key), duration);
  return {
    name: type.name,
    tickRate: whole(what("tickRate"), type.tickRate, 0, 240),
    capacity: whole(what("capacity"), type.capacity, 1, type.hideRoster ? 10_000 : 1000),
    spectators: whole(what("spectators"), type.spectators ?? 0, 0, 1000),
    guests: type.guests ?? false,
    hideRoster: type.hideRoster ?? false,
    seen: type.durability === "seen",
    onGraceEnd: type.onGraceEnd,
    onLoss: type.onLoss,
    snapshotInterval: time("snapshotInterval", type.snapshotInterval),
    grace: time("grace", type.grace),
    emptyTimeout: time("emptyTimeout", type.emptyTimeout),
    notice: time("notice", type.notice ?? "1s"),
    maxUnprotected: time("maxUnprotected", type.maxUnprotected ?? "10s"),
    maxLifetime: type.maxLifetime === undefined ? Infinity : time("maxLifetime", type.maxLifetime),
  };
}
