import { type Ending, endingOf, type Seat, seatOf } from "../room.ts";
import type { Properties } from "../terms.ts";
import type { Value } from "../value.ts";
import type { EntityOf } from "../view.ts";
import type * as wire from "../wire.ts";

/** A room's state as it was last stored. */
export interface Snapshot<Game = unknown> {
  readonly roomId: string;
  /** It is 0 if the room never ran. */
  readonly epoch: number;
  readonly tick: number;
  /** The room's clock. */
  readonly timeMs: number;
  readonly writtenAt: Date;
  /** By id, in spawn order. One with an `audience` is seen only by those actors. */
  readonly entities: ReadonlyMap<string, EntityOf<Game> & { readonly audience?: readonly string[] }>;
  /** When each timer fires, on the room's clock in milliseconds. */
  readonly timers: ReadonlyMap<string, number>;
  /** The game's opaque bytes, in base64. */
  readonly blob: string;
  readonly properties: Properties;
  readonly locked: boolean;
  readonly seats: readonly Seat[];
  readonly reserved: readonly string[];
  /** The creator's parameters, or null. */
  readonly params: Value;
  readonly ending?: Ending;
}

export interface WireSnapshot {
  roomId: string;
  epoch?: number;
  tick?: number;
  timeUs?: number;
  writtenAt: string;
  state?: {
    entities?: { id: string; kind: string; fields?: wire.Fields; audience?: { actors?: string[] } }[];
    timers?: { name: string; dueUs?: number }[];
    blob?: string;
    properties?: Properties;
    locked?: boolean;
  };
  seats?: wire.Seat[];
  reserved?: string[];
  params?: Value;
  ending?: wire.Ending;
}

export function snapshotOf({ state = {}, ...snapshot }: WireSnapshot): Snapshot {
  const entities = (state.entities ?? []).map(({ id, kind, fields = {}, audience }) => {
    return [id, { id, kind, fields, ...(audience && { audience: audience.actors ?? [] }) }] as const;
  });
  return {
    roomId: snapshot.roomId,
    epoch: snapshot.epoch ?? 0,
    tick: snapshot.tick ?? 0,
    timeMs: (snapshot.timeUs ?? 0) / 1000,
    writtenAt: new Date(snapshot.writtenAt),
    entities: new Map(entities),
    timers: new Map((state.timers ?? []).map(({ name, dueUs = 0 }) => [name, dueUs / 1000])),
    blob: state.blob ?? "",
    properties: state.properties ?? {},
    locked: state.locked ?? false,
    // What was left of a grace when it was stored gives no deadline now.
    seats: (snapshot.seats ?? []).map((seat) => seatOf({ ...seat, graceLeft: undefined }, 0)),
    reserved: snapshot.reserved ?? [],
    params: snapshot.params ?? null,
    ending: endingOf(snapshot.ending),
  };
}
