// What passes between a host and a game: turn.proto's messages, as far as this package uses them. Times are in
// microseconds of room time, and a body is one CBOR item or no bytes.
import type { CloseReason, LeaveReason, Notice } from "../hooks.ts";
import type { Failure, Sender } from "../request.ts";
import type { Creator, Seat } from "../room.ts";

/** Actors and the members of groups, or undefined for everyone. */
export type Recipients = { readonly actors: readonly string[]; readonly groups: readonly string[] } | undefined;

export interface Viewer {
  readonly actor: string;
  readonly groups: readonly string[];
  /** An id, or empty. */
  readonly entity: string;
  readonly point: readonly number[];
  /** Negative for no limit. */
  readonly radius: number;
}

/** What a kind's fields mean to the host. */
export interface Traits {
  readonly position: readonly string[];
  /** Empty for none. */
  readonly owner: string;
  readonly private: readonly string[];
  readonly precision: ReadonlyMap<string, number>;
}

export interface Fingerprint {
  version: number;
  /** The type at each path, by kind. */
  kinds: ReadonlyMap<string, ReadonlyMap<string, string>>;
}

/** A build's whole Schema. Of a stored one, only the fingerprint matters. */
export interface Declaration extends Fingerprint {
  /** By kind. */
  traits: ReadonlyMap<string, Traits>;
  steppedInput: string;
  /** In milliseconds, or 0 for the default. */
  maxRewind: number;
}

export interface StoredEntity {
  id: string;
  kind: string;
  fields: Map<string, Uint8Array>;
  audience: Recipients;
}

export interface Start {
  roomID: string;
  type: { name: string; tickRate: number; seen: boolean };
  creator: Creator;
  /** False for a new room, which has only its properties. */
  resumed: boolean;
  lostWrites: boolean;
  params: Uint8Array;
  tick: number;
  time: number;
  /** The counter of the last event that the room has emitted. */
  emitted: number;
  /** And of the last request that it has made. */
  requested: number;
  seats: Seat[];
  schema: Fingerprint | undefined;
  entities: StoredEntity[];
  viewers: Viewer[];
  properties: Map<string, string>;
  timers: Map<string, number>;
  blob: Uint8Array;
  locked: boolean;
}

export interface Frame {
  actor: string;
  name: string;
  body: Uint8Array;
}

export interface Input extends Frame {
  /** How many ticks back the player's screen was, or 0 if that is not known. */
  lag: number;
}

export interface JoinRequest {
  actor: string;
  spectator: boolean;
  reserved: boolean;
  awaited: number;
  claimsJSON: string;
  payload: Uint8Array;
  reservation: HeldPlace | undefined;
  /** The backend's answer, once the join has been held. */
  profile: Uint8Array | undefined;
}

/** A Reservation. */
export interface HeldPlace {
  actor: string;
  from: Sender | undefined;
  payload: Uint8Array;
}

export type RequestKind = "create" | "reserve" | "move" | "command" | "call" | "watch";

export interface Destination {
  room: string;
  key: string;
  type: string;
  params: Uint8Array;
  properties: ReadonlyMap<string, string>;
  listed: boolean;
  reservedOnly: boolean;
}

/** Its times are in milliseconds, and 0 asks for the default. */
export interface Request {
  counter: number;
  kind: RequestKind;
  name: string;
  context: Uint8Array;
  timeout: number;
  to: Destination | undefined;
  backend: string;
  body: Uint8Array;
  places: { actor: string; payload: Uint8Array }[];
  hold: number;
  keepSeats: boolean;
}

/** A Reply. */
export interface Replied {
  counter: number;
  name: string;
  context: Uint8Array;
  failure: Failure | undefined;
  room: string;
  answer: Uint8Array;
  arrived: string[];
  missing: string[];
}

export type Happening =
  | ({ type: "join" } & JoinRequest)
  | ({ type: "command"; from: Sender | undefined } & Frame)
  | ({ type: "reply" } & Replied)
  | { type: "noShow"; reservation: HeldPlace }
  | { type: "left"; actor: string; reason: LeaveReason }
  | { type: "timer"; name: string; due: number }
  | { type: "graceStarted"; actor: string; left: number }
  | { type: "graceEnded"; actor: string; returned: boolean }
  | { type: "notice"; action: Notice["action"]; reason: string; left: number }
  | { type: "closing"; reason: CloseReason }
  | { type: "unknown" };

/** `failed` means that the game hung or crashed on it before, and must not run it again. */
export type TurnEvent = Happening & { id: number; failed: boolean };

export interface Turn {
  tick: number;
  time: number;
  events: TurnEvent[];
  inputs: Input[];
}

export interface EntityChange {
  id: string;
  /** Set at a spawn. */
  kind: string | undefined;
  removed: boolean;
  /** The fields that changed, and the entity that holds their values until the next turn. */
  fields: readonly string[];
  live: Readonly<Record<string, unknown>>;
  setAudience: boolean;
  audience: Recipients;
}

export interface Outcome {
  event: number;
  answer: Uint8Array;
  /** Empty if it was accepted. */
  rejection: string;
  full: boolean;
  /** The call that a join is to wait for. */
  hold: Request | undefined;
}

/** A frame that had no effect. */
export interface Fault {
  actor: string;
  input: string;
  unreadable: boolean;
  cause: string;
  stack: string;
}

export interface Message {
  name: string;
  body: Uint8Array;
  audience: { actors: string[]; groups: readonly string[] } | undefined;
  event: number;
}

export interface Emit {
  counter: number;
  name: string;
  body: Uint8Array;
}

export interface Ending {
  /** Set if the game refused a new room's parameters. */
  refusal?: string;
  result: Uint8Array;
}

export interface Changes {
  /** Set in the answer to a start, whose entities, viewers, timers, properties, blob and lock are then the whole state. */
  schema: Declaration | undefined;
  /** The id of the last event handled. */
  handled: number;
  outcomes: Outcome[];
  faults: Fault[];
  entities: EntityChange[];
  /** One that has only an actor is removed. */
  viewers: readonly Viewer[];
  /** When each timer that changed is due, or undefined if it no longer runs. */
  timers: Map<string, number | undefined> | undefined;
  properties: Readonly<Record<string, string>> | undefined;
  blob: Uint8Array | undefined;
  locked: boolean | undefined;
  messages: Message[];
  events: Emit[];
  requests: Request[];
  kicks: { actor: string; reason: string }[];
  save: boolean;
  ending: Ending | undefined;
}
