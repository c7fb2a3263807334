import type { Unchecked } from "./hooks.ts";

/** A player, or a whole party, that waits in a queue. */
export interface Ticket {
  readonly id: string;
  readonly actors: readonly string[];
  readonly rating: number;
  readonly properties: Readonly<Record<string, string>>;
  readonly waitedMs: number;
}

/** A queue's declaration. */
export interface Queue {
  readonly name: string;
  readonly [key: string]: Unchecked;
}

/** Tickets that are to play together. */
export interface Match {
  /** The ids of each team's tickets. */
  readonly teams: readonly (readonly string[])[];
}

/** Chooses matches among a queue's tickets. Those that it leaves out wait on. */
export type Pairing = (tickets: Ticket[], queue: Queue) => readonly Match[];
