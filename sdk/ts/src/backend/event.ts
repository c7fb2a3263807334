import { type Ending, endingOf } from "../room.ts";
import type { Value } from "../value.ts";
import type * as wire from "../wire.ts";

/** An event is at most 128 KiB as stored, and JSON may take eight times that. */
export const maxEventBytes = 2 << 20;

/** Something that a game emitted, or a room's ending. */
export interface BackendEvent {
  /** The same each time that the event comes. Drop repeats by it. */
  readonly id: string;
  readonly roomId: string;
  readonly roomType: string;
  /** Counts the room's events from 1, its ending last, and leaps ahead at a restore. It is 0 if the room's log is unreadable. */
  readonly counter: number;
  /** When this copy of the event reached the stream. */
  readonly publishedAt: Date;
  /** What the game emitted. An ending has the name "" and the body null. */
  readonly name: string;
  readonly body: Value;
  /** Set if this is the room's ending. */
  readonly ending?: Ending;
  /**
   * Both are set if the room has gone back in time, as after a restore from a backup. Its undone events had counters
   * strictly between the two. If one of those was paid for, this event may pay for the same thing again.
   */
  readonly restoredAfter?: number;
  readonly restoredBefore?: number;
}

interface WireEvent {
  id: string;
  roomId: string;
  roomType: string;
  counter?: number;
  publishedAt: string;
  emitted?: wire.Message;
  ending?: wire.Ending;
  restoredAfter?: number;
  restoredBefore?: number;
}

export function eventOf(json: string): BackendEvent {
  const event: WireEvent = JSON.parse(json);
  return {
    id: event.id,
    roomId: event.roomId,
    roomType: event.roomType,
    counter: event.counter ?? 0,
    publishedAt: new Date(event.publishedAt),
    name: event.emitted?.name ?? "",
    body: event.emitted?.body ?? null,
    ending: endingOf(event.ending),
    restoredAfter: event.restoredAfter,
    restoredBefore: event.restoredBefore,
  };
}
