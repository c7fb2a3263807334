// What a program sees of a party.
import type { CallOptions } from "./caller.ts";
import type { RoomdError } from "./errors.ts";
import type { EventOf, Session } from "./session.ts";
import type { QueueOptions, QueueTicket } from "./ticket.ts";

/** What a party's listeners get, by the event's name. */
export interface PartyEvents<Game = unknown> {
  /** One of the party's fields has changed. */
  changed: undefined;
  /** The party has entered a queue. */
  queued: QueueTicket<Game>;
  /** This member has entered the party's match, or the room that the leader named. Leaving it is up to you. */
  match: Session<Game>;
  /** This member could not follow, or lost its ticket other than by a cancellation. */
  failed: RoomdError;
  /** This member's session in the party is over. */
  ended: EventOf<"ended">;
}

/**
 * Friends who go into queues and rooms together. Each member's client follows the leader by itself, and keeps its seat
 * in the party meanwhile. A call that is the leader's fails with `rejected` for anyone else.
 */
export interface Party<Game = unknown> {
  /** The invite code. */
  readonly code: string;
  readonly leader: string;
  readonly members: readonly string[];
  /** Where the party is on its way to, if anywhere. */
  readonly going: "" | "queue" | "room";
  /** Why the leader's last `queue` or `follow` failed, or "". */
  readonly problem: string;
  /** This member's ticket, while the party waits in a queue. */
  readonly ticket: QueueTicket<Game> | undefined;
  /** This member's session in the room that the party last went to, until it ends. */
  readonly match: Session<Game> | undefined;
  /** The session in the party's own room, whose seats tell who is away. */
  readonly session: Session;

  /** Calls the listener for each event of a type from now on, and returns a function that stops it. */
  on<T extends keyof PartyEvents>(type: T, listener: (value: PartyEvents<Game>[T]) => void): () => void;

  /**
   * Takes the party into a queue, and returns the leader's ticket. It fails as `refused`, with the party's `problem`, if
   * the queue will not have it. The signal bounds only the wait: to stop the party, call `cancel`.
   */
  queue(name: string, options?: QueueOptions): Promise<QueueTicket<Game>>;
  /** Takes the whole party into a running room, or nobody, and returns the leader's session there. It fails as `queue` does. */
  follow(roomId: string, options?: CallOptions): Promise<Session<Game>>;
  /** Takes the party out of its queue, unless it has been matched. Any member may. With no ticket it gives "cancelled". */
  cancel(options?: CallOptions): Promise<"cancelled" | "matched">;
  /** Makes another member the leader. */
  promote(actor: string, options?: CallOptions): Promise<void>;
  /** Puts a member out of the party. */
  remove(actor: string, options?: CallOptions): Promise<void>;
  /** Leaves the party, which cancels its ticket. A match goes on. */
  leave(options?: CallOptions): Promise<void>;
  /** Drops the sessions in the party and its queue. Both seats are held for their grace windows. */
  close(): void;
}
