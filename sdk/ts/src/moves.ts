import { RoomdError } from "./errors.ts";
import { orGiveUp } from "./retry.ts";
import type { EventOf, FollowOptions, Session } from "./session.ts";
import type * as wire from "./wire.ts";

/** How many moves' ids a session remembers. A move is announced again only while it is under way. */
const remembered = 64;

/** Gives the client's session in a room, which it joins if it has none. */
export type Reach = (roomId: string, options: FollowOptions) => Promise<Session>;

/** The moves that one session has been told of. */
export class Moves {
  latest: Move | undefined;
  #ids: string[] = [];
  readonly #reach: Reach;

  constructor(reach: Reach) {
    this.#reach = reach;
  }

  /** Returns an event if the move is new. */
  add(frame: wire.Moved): EventOf<"moved"> | undefined {
    if (this.#ids.includes(frame.id)) return undefined;
    this.#ids = [...this.#ids.slice(1 - remembered), frame.id];
    this.latest = new Move(frame, this.#reach);
    return this.latest.event;
  }
}

/** One move, and what came of following it. */
export class Move {
  readonly event: EventOf<"moved">;
  /** Whether a listener for moves has had it, or it has been followed. */
  noticed = false;
  readonly #reach: Reach;
  #following: Promise<Session> | undefined;
  #session: Session | undefined;
  #refused = false;

  constructor({ id, roomId, name = "", keepsSeat = false }: wire.Moved, reach: Reach) {
    const follow = <Next>(options: FollowOptions = {}) => this.#follow(options) as Promise<Session<Next>>;
    this.event = { type: "moved", id, roomId, name, keepsSeat, follow };
    this.#reach = reach;
  }

  /** Whether the player has arrived, so that the seat here is about to end. */
  get departed(): boolean {
    return !this.event.keepsSeat && this.#session !== undefined;
  }

  /** Whether the other room refused the player, or the session there has ended. */
  get over(): boolean {
    return this.#refused || this.#session?.error !== undefined;
  }

  async #follow(options: FollowOptions): Promise<Session> {
    this.noticed = true;
    while (this.#following && !this.#session && !this.#refused) {
      // If the earlier call gives up, this one tries for itself.
      const earlier = this.#following.catch(() => {});
      await orGiveUp(options.signal, earlier);
    }
    this.#following ??= this.#join(options);
    return this.#following;
  }

  async #join(options: FollowOptions): Promise<Session> {
    const { roomId, name } = this.event;
    try {
      this.#session = await this.#reach(roomId, options);
      return this.#session;
    } catch (thrown) {
      const { code, message, retryable, cause } = thrown as RoomdError;
      this.#refused = !retryable && code !== "invalid" && !options.signal?.aborted;
      if (!this.#refused) this.#following = undefined;
      throw new RoomdError(code, `follow "${name}" to room ${roomId}: ${message}`, { retryable, cause });
    }
  }
}
