import type { Unchecked } from "./hooks.ts";

/** A room to create. With a key, it is the open room with that key, which is created if there is none. */
export interface NewRoom {
  readonly type: string;
  readonly key?: string;
  /** For its `created` hook: up to 16 KiB. */
  readonly params?: unknown;
  readonly properties?: Readonly<Record<string, string>>;
  /** Players' listings and join-or-create may find it. */
  readonly listed?: boolean;
  /** Players' seats go only to those for whom this room reserves them. */
  readonly reservedOnly?: boolean;
  readonly room?: never;
}

type Only<Given> = Given & { readonly [Other in Exclude<keyof NewRoom, keyof Given>]?: never };

/** The room that a request is for: by its id, by its key, or as one to create. */
export type To = Only<{ readonly room: string }> | Only<{ readonly key: string }> | NewRoom;

/**
 * One actor's part of a reservation. The payload, of up to 16 KiB, reaches the other room's game in `join.reservation`,
 * and no client. A place that has one is refused if the actor has a seat there already.
 */
export type Place = string | { readonly actor: string; readonly payload?: unknown };

export interface RequestOptions {
  /** Comes back in the reply, and goes nowhere else. It may take 1 KiB. */
  readonly context?: unknown;
  /** How long the request may take by the room's clock, up to an hour: 10 s by default, and an hour for `watch`. */
  readonly timeout?: number;
}

export interface ReserveOptions extends RequestOptions {
  /** How long the seats wait for their actors, up to an hour: 30 s by default. */
  readonly hold?: number;
}

/** The time-out bounds only the reserving. */
export interface MoveOptions extends ReserveOptions {
  /** Those who arrive keep their seats in this room too. */
  readonly keepSeats?: boolean;
}

/**
 * Why a request failed. After "timed_out" it may have taken effect, or may yet. After "bad_answer" it has. After any
 * other it has not. More codes may be added.
 */
export type FailureCode =
  | "timed_out"
  /** The answer failed the schema of the reply's handler. */
  | "bad_answer"
  /** By the other game or the backend, or since a seat is in the way. */
  | "refused"
  /** No such room or backend. */
  | "not_found"
  | "unknown_type"
  /** By a room of another type. */
  | "key_taken"
  | "room_full"
  | "room_locked"
  | "room_closed"
  /** The room takes no guests, or only those whom its creator reserves. */
  | "forbidden"
  | "invalid"
  /** Too many requests wait. */
  | "limit"
  | "internal";

export interface Failure {
  readonly code: FailureCode;
  /** With "refused", the other game's or the backend's own words. */
  readonly message: string;
}

/** The outcome of a request. `answer` is that to a command or a call. */
export type Reply<Answer = Unchecked, Context = Unchecked> = {
  /** As the request returned it. */
  readonly id: string;
  readonly name: string;
  readonly context: Context;
  /** The id of the room that it was for, or empty if none was found or created. */
  readonly room: string;
  /** Of a move, those who took their seats there. */
  readonly arrived: readonly string[];
  /** Of a move, all the others, also after a failure. Of a watch, those who are gone. */
  readonly missing: readonly string[];
} & (
  | { readonly failure: undefined; readonly answer: Answer }
  | { readonly failure: Failure; readonly answer: undefined }
);

/** The room that a command or a reservation came from. The platform vouches for it. */
export interface Sender {
  /** Its id. */
  readonly room: string;
  readonly type: string;
}

/** A seat that was held for an actor. */
export interface Reservation {
  readonly actor: string;
  /** Undefined if a backend or a player reserved it, in creating the room. */
  readonly from: Sender | undefined;
  /** What that room sent along, which no player can forge. */
  readonly payload: Unchecked;
}

/** A call for which a join waits. */
export interface Lookup {
  readonly backend: string;
  /** "profile" by default. */
  readonly name?: string;
  readonly body?: unknown;
  /** 5 s by default, and at most 30 s. */
  readonly timeout?: number;
}
