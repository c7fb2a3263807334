import type { CloseReason, Phase, Properties, Protection } from "./terms.ts";
import type { Value } from "./value.ts";
import type * as wire from "./wire.ts";

export interface Room {
  readonly id: string;
  readonly type: string;
  readonly phase: Phase;
  /** Rises each time the room changes host or authority. */
  readonly epoch: number;
  /** Shown to a player only in rooms that they created or sit in. */
  readonly key: string;
  /** Its invite code, if it has one. It is shown where the key would be. */
  readonly code: string;
  readonly listed: boolean;
  readonly locked: boolean;
  readonly properties: Properties;
  /** Counts seats for players. */
  readonly capacity: number;
  /** How many of those are taken or reserved. If the type hides its roster, `seats` and `reserved` are empty. */
  readonly players: number;
  /** Those that are taken. For a player with no seat in the room, their actors are empty. */
  readonly seats: readonly Seat[];
  /** Actors for whom a seat is held. A player with no seat in the room gets "" for each but their own. */
  readonly reserved: readonly string[];
  readonly createdAt: Date;
  /** The scope of its creator's token, or "room" if another room made it. */
  readonly createdBy: "operator" | "backend" | "player" | "room";
  /** Why a starting or recovering room is not running. A player never gets a failure's cause. */
  readonly detail: string;
  readonly ending?: Ending;
  /** Set only by `Client.get`, and only if the room's host or log can be reached. */
  readonly progress?: { readonly tick: number; readonly snapshotAgeMs: number; readonly protection?: Protection };
}

/** An actor's place in a room. */
export interface Seat {
  readonly actor: string;
  readonly spectator: boolean;
  /** The actor's connection dropped, and the seat is being held. */
  readonly inGrace: boolean;
  /** When the hold ends, on the clock of `Date.now()`. Only sessions know it. */
  readonly graceDeadline?: number;
}

/** How a room closed. */
export interface Ending {
  readonly reason: CloseReason;
  readonly detail: string;
  /** The game's result, or null. */
  readonly result: Value;
}

export function roomOf(room: wire.Room, progress?: wire.Progress): Room {
  return {
    id: room.id,
    type: room.type,
    phase: room.phase,
    epoch: room.epoch ?? 0,
    key: room.key ?? "",
    code: room.code ?? "",
    listed: room.listed ?? false,
    locked: room.locked ?? false,
    properties: room.properties ?? {},
    capacity: room.capacity ?? 0,
    players: room.players ?? 0,
    seats: (room.seats ?? []).map((seat) => seatOf(seat, Date.now())),
    reserved: room.reserved ?? [],
    createdAt: new Date(room.createdAt),
    createdBy: room.createdBy,
    detail: room.detail ?? "",
    ending: endingOf(room.ending),
    progress: progress && {
      tick: progress.tick ?? 0,
      snapshotAgeMs: (progress.snapshotAge ?? 0) * 1000,
      protection: progress.protection,
    },
  };
}

export function oldestFirst(a: Room, b: Room): number {
  return a.createdAt.getTime() - b.createdAt.getTime() || (a.id < b.id ? -1 : 1);
}

export function newest(rooms: readonly Room[]): Room | undefined {
  return [...rooms].sort(oldestFirst).at(-1);
}

export function seatOf({ actor = "", spectator = false, inGrace = false, graceLeft }: wire.Seat, now: number): Seat {
  const seat = { actor, spectator, inGrace };
  return inGrace && graceLeft !== undefined ? { ...seat, graceDeadline: deadlineOf(graceLeft, now) } : seat;
}

export function deadlineOf(secondsLeft: number | undefined, now: number): number {
  return now + Math.round((secondsLeft ?? 0) * 1000);
}

export function endingOf(ending: wire.Ending | undefined): Ending | undefined {
  return ending && { reason: ending.reason, detail: ending.detail ?? "", result: ending.result ?? null };
}
