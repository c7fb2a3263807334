/** Milliseconds, or a number with its unit, such as "30s". */
export type Duration = number | `${number}${"ms" | "s" | "m" | "h" | "d"}`;

/** A game's rates, limits and policies. A room keeps the declaration that it was created with. */
export interface RoomType {
  /** By default, the game's name. */
  name?: string;
  /** Ticks a second, up to 240. At 0 a room runs only when something happens. */
  tickRate: number;
  /** Seats for players: up to 1,000, or 10,000 with `hideRoster`. */
  capacity: number;
  /** Seats for spectators; none by default. */
  spectators?: number;
  /** Lets in guests, whose join has the claims `{ guest: true }`. */
  guests?: boolean;
  /** Keeps who has a seat from clients and listings, which get only counts. */
  hideRoster?: boolean;
  /** What a failover may lose: up to `snapshotInterval` of play (the default), or nothing that any client has seen. */
  durability?: "snapshot" | "seen";
  /** How often the whole state is stored. */
  snapshotInterval: Duration;
  /** How long a dropped player's seat is held. */
  grace: Duration;
  onGraceEnd: "release_seat" | "close_room";
  /** How long the room stays open without players. */
  emptyTimeout: Duration;
  /** Whether a drain or a deploy moves the room, or lets it play on where it is. */
  onDrain: "transfer" | "finish";
  /** What follows the loss of the room's host. */
  onLoss: "replace" | "close" | "wait";
  /** How long `onLoss: "wait"` waits. */
  wait?: Duration;
  /** How far ahead a transfer is announced; 1 s by default. */
  notice?: Duration;
  /** How long the room plays on while its writes fail; 10 s by default. */
  maxUnprotected?: Duration;
  /** How long its host may be silent before a ticking room with `onLoss: "replace"` fails over; 750 ms by default. */
  failoverAfter?: Duration;
  /** The age at which the room is closed; no limit by default. */
  maxLifetime?: Duration;
}
