import type { Value } from "../value.ts";

export type Fields = Record<string, Value>;

/** Which fields of a kind move by degrees. The others change at once. */
export interface Blend<Name extends string = string> {
  /** Numbers that move in a straight line, such as a position. */
  linear?: readonly Name[];
  /** Angles in radians, which turn the short way. */
  angles?: readonly Name[];
  /** A move longer than this, measured over the linear fields, is drawn as a jump. */
  teleport?: number;
}

/** An amount for each of some fields. */
export type Shift = ReadonlyMap<string, number>;

/** Returns what leads from one set of fields to another, or undefined if that is a teleport. */
export function shiftBetween(from: Fields, to: Fields, blend: Blend): Shift | undefined {
  const { linear = [], angles = [], teleport = Infinity } = blend;
  const shift = new Map<string, number>();
  let squares = 0;
  for (const name of [...linear, ...angles]) {
    const [a, b] = [from[name], to[name]];
    if (typeof a !== "number" || typeof b !== "number" || a === b || !Number.isFinite(b - a)) continue;
    if (angles.includes(name)) {
      shift.set(name, b - a - 2 * Math.PI * Math.round((b - a) / (2 * Math.PI)));
    } else {
      shift.set(name, b - a);
      squares += (b - a) ** 2;
    }
  }
  return Math.sqrt(squares) > teleport ? undefined : shift;
}

/** Returns a copy of the fields, moved by a share of a shift. */
export function shifted(fields: Fields, shift: Shift, share: number): Fields {
  const moved = { ...fields };
  for (const [name, amount] of shift) {
    const value = moved[name];
    if (typeof value === "number") moved[name] = value + amount * share;
  }
  return moved;
}
