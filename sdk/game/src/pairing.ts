import type { Unchecked } from "./hooks.ts";

/** A player, or a whole party, that waits in a queue. */
export interface Ticket {
  readonly id: string;
  readonly actors: readonly string[];
  /** The mean of its actors'. */
  readonly rating: number;
  readonly properties: Readonly<Record<string, string>>;
  readonly waitedMs: number;
}

/** A queue's declaration, with the keys of its YAML. */
export interface Queue {
  readonly name: string;
  /** Of the rooms that it makes. */
  readonly type: string;
  readonly teams: number;
  readonly team_size: number;
  readonly min_players?: number;
  readonly equal?: readonly string[];
  readonly properties?: readonly string[];
  readonly window?: number;
  readonly window_growth?: number;
  readonly max_window?: number;
  readonly params?: Unchecked;
  readonly [key: string]: unknown;
}

/** Tickets that are to play together. */
export interface Match {
  /** The ids of each team's tickets. */
  readonly teams: readonly (readonly string[])[];
}

/** Gets the waiting tickets, the oldest first, when they change and each second. Those that it leaves out go on waiting. */
export type Pairing = (tickets: Ticket[], queue: Queue) => readonly Match[];
