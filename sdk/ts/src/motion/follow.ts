import type { KindsOf, Received } from "../contract.ts";
import type { Core } from "../core.ts";
import { RoomdError } from "../errors.ts";
import { LiveSession } from "../live.ts";
import type { SessionEvent } from "../session.ts";

/** The names of a kind's fields that hold numbers. */
export type NumbersOf<Game, Kind extends keyof KindsOf<Game>> = unknown extends KindsOf<Game>[Kind]
  ? string
  : NumberNames<Received<KindsOf<Game>[Kind]>>;

type NumberNames<Fields> = { [Name in keyof Fields]-?: number extends Fields[Name] ? Name : never }[keyof Fields] &
  string;

/** What `predict` and `interpolate` need of a session. */
export interface Followed {
  core: Core;
  /** The same number as the game's `room.tickInterval`. */
  stepMs: number;
  /** Listens to the events that the session's view does not reflect yet, and returns a function that stops it. */
  listen(listener: (event: SessionEvent) => void): () => void;
}

export function follow(action: string, session: object): Followed {
  if (!(session instanceof LiveSession)) throw new RoomdError("invalid", `${action}: give it the session of a join`);
  const { core } = session;
  if (!core.tickRate) {
    throw new RoomdError("invalid", `${action}: the room has no tick rate: give its type a tick_rate`);
  }
  return {
    core,
    stepMs: 1000 / core.tickRate,
    listen(listener) {
      const past = new WeakSet(core.events);
      return session.on("*", (event: SessionEvent) => past.has(event) || listener(event));
    },
  };
}
