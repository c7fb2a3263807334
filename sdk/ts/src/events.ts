import type { RoomdError } from "./errors.ts";
import type { Ending, Seat } from "./room.ts";
import type { LeaveReason, NoticeAction, Properties, Protection, ResumeCause } from "./terms.ts";
import type { Value } from "./value.ts";
import type { Change, View } from "./view.ts";

/** Each `deadline` is on the clock of `Date.now()`. */
interface Events<Game> {
  /** A session's first event. The seats include its own. */
  joined: { roomId: string; actor: string; epoch: number; seats: readonly Seat[]; properties: Properties };
  /** The view changed, or one of the session's inputs was applied. */
  updated: { view: View<Game>; changes: readonly Change<Game>[] };
  /** The game's response to a command. It comes again, as revised, only if a failover changes the outcome. */
  result: { seq: number; answer: Value; rejection: string; revised: boolean };
  /** All commands up to seq will never be undone. */
  durable: { seq: number };
  /** Something that the game sent to the session. It comes at most once. */
  message: { name: string; body: Value };
  /** The game could not read an input's body. Only a development cluster reports it. It also goes to `console.warn`. */
  input_refused: { name: string; cause: string };
  seat_joined: { seat: Seat };
  /** There is no reason if it happened while this session was out of contact. */
  seat_left: { actor: string; reason?: LeaveReason };
  /** A place is being held for someone's return. The actor is empty if it is an external authority's. */
  grace_started: { actor: string; authority: boolean; deadline: number };
  grace_ended: { actor: string; authority: boolean; returned: boolean };
  /** What the platform is about to do to the room, at the deadline or later. */
  notice: { action: NoticeAction; reason: string; deadline: number };
  /** The session lost its connection, or the room its authority. Inputs are dropped and commands wait. */
  recovering: { detail: string };
  /** The session plays on, and a whole view follows. After a failover the view and the tick may go back. */
  resumed: { cause: ResumeCause; epoch: number };
  protection_changed: { protection: Protection };
  properties_changed: { properties: Properties };
  /** Lets the player into its authority's own netcode, once. */
  ticket: { address: string; ticket: string };
  /** A session's last event. There is no reason if it was closed here, or could not resume. */
  ended: { reason?: LeaveReason; detail: string; ending?: Ending; error: RoomdError };
}

/** Something that happened in a session. More types may be added. */
export type SessionEvent<Game = unknown> = {
  [T in keyof Events<Game>]: Readonly<{ type: T } & Events<Game>[T]>;
}[keyof Events<Game>];

/** The event of one type. */
export type EventOf<T extends SessionEvent["type"], Game = unknown> = Extract<SessionEvent<Game>, { type: T }>;
