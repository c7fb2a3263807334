// What a host holds of a room. Times are in microseconds of room time.
import type { CloseReason, LeaveReason, Unchecked } from "../hooks.ts";
import type { Creator, Seat } from "../room.ts";
import { noBytes, Writer } from "../runtime/bytes.ts";
import { decode, write } from "../runtime/cbor.ts";
import type { Changes, Fingerprint, HeldPlace, Request, StoredEntity, Viewer } from "../runtime/messages.ts";
import { isBlank } from "../runtime/viewers.ts";
import type { Declared } from "./declared.ts";
import type { Answer, Ask } from "./errands.ts";
import type { Session } from "./session.ts";

/** How a room closed. */
export interface Ending {
  /** "finished" if the game closed it, and "authority_lost" after a failover under `onLoss: "close"`. */
  reason: CloseReason | "finished" | "refused" | "authority_lost";
  detail: string;
  result: Unchecked;
}

/** Why a session ended. */
export interface Departure {
  reason: LeaveReason | "replaced" | "room_closed";
  /** The reason that the game gave for a kick. */
  detail: string;
}

/** Where the game is sending a player. */
export interface Moved {
  /** The request's. */
  id: string;
  roomId: string;
  name: string;
  keepsSeat: boolean;
}

/** A message or an event. */
export interface Received {
  name: string;
  body: Unchecked;
}

/** What a room is created with. */
export interface Spec {
  id: string;
  /** Empty for none. */
  key: string;
  type: Declared;
  creator: Creator;
  params: Uint8Array;
  reservedOnly: boolean;
  /** On the wall clock. */
  created: number;
}

/** An entity is replaced at each change, so that a copy of the map keeps them as they were. */
export type Entities = Map<string, StoredEntity>;

/** All that outlives a host. */
export interface State {
  tick: number;
  time: number;
  emitted: number;
  requested: number;
  /** Undefined until a game has run the room. */
  schema: Fingerprint | undefined;
  entities: Entities;
  /** By actor. */
  viewers: Map<string, Viewer>;
  properties: Readonly<Record<string, string>>;
  timers: Map<string, number>;
  blob: Uint8Array;
  locked: boolean;
  seats: HeldSeat[];
  emptySince: number;
  /** By actor. */
  holds: Map<string, Hold>;
  /** This room's requests whose replies the game has yet to handle, and those of others. Each is by id. */
  sent: Map<string, Sent>;
  received: Map<string, Receipt>;
}

/** A player's seat that is reserved, and not yet taken. */
export interface Hold extends Readonly<HeldPlace> {
  /** The id of the request that made it, or empty if a backend did. */
  readonly request: string;
  readonly byCreator: boolean;
  readonly ends: number;
}

export interface Sent {
  readonly id: string;
  readonly request: Request;
  readonly deadline: number;
  /** Set if it is never to go out. */
  readonly refusal: Answer | undefined;
  /** The rest is for a move. Whether its seats are reserved, and so its players are told. */
  readonly reserved: boolean;
  readonly arrived: readonly string[];
  readonly missing: readonly string[];
}

export interface Receipt {
  /** Set until the game has handled it, which gives the answer. */
  readonly command?: Ask;
  readonly answer?: Answer;
  readonly arrived: readonly string[];
}

export interface HeldSeat {
  readonly actor: string;
  readonly spectator: boolean;
  session: Session;
  /** How many of the session's commands have been applied. */
  applied: number;
  graceEnds: number | undefined;
  /** Set while its departure waits for the game. */
  leaving?: LeaveReason;
}

export function newState(): State {
  const counts = { tick: 0, time: 0, emitted: 0, requested: 0, emptySince: 0 };
  const declared = { entities: new Map(), properties: {}, timers: new Map(), blob: noBytes, locked: false };
  const requests = { holds: new Map(), sent: new Map(), received: new Map() };
  return { ...counts, ...declared, ...requests, viewers: new Map(), schema: undefined, seats: [] };
}

export function seatsOf({ seats }: State): Seat[] {
  return seats.map(({ actor, spectator, graceEnds }) => ({ actor, spectator, inGrace: graceEnds !== undefined }));
}

export function copyOf(state: State): State {
  return {
    ...state,
    entities: new Map(state.entities),
    viewers: new Map(state.viewers),
    timers: new Map(state.timers),
    holds: new Map(state.holds),
    sent: new Map(state.sent),
    received: new Map(state.received),
    seats: state.seats.map(({ leaving: _, ...seat }) => seat),
  };
}

const scratch = new Writer();

/** Takes a game's changes to its declared state, and reports whether there were any. */
export function applyTo(state: State, changes: Changes): boolean {
  if (changes.schema)
    Object.assign(state, { schema: changes.schema, entities: new Map(), viewers: new Map(), timers: new Map() });
  for (const { id, kind, removed, fields: names, live, audience } of changes.entities) {
    const old = state.entities.get(id);
    const fields = new Map(old?.fields);
    for (const name of names) {
      scratch.length = 0;
      write(scratch, live[name]);
      fields.set(name, scratch.data.slice(0, scratch.length));
    }
    if (removed) state.entities.delete(id);
    else state.entities.set(id, { id, kind: kind ?? old?.kind ?? "", fields, audience });
  }
  for (const viewer of changes.viewers) {
    const { actor, entity } = viewer;
    const old = state.viewers.get(actor);
    // Only the host knows where a followed entity was when it was removed.
    const point = entity !== "" && entity === old?.entity ? old.point : viewer.point;
    if (isBlank(viewer)) state.viewers.delete(actor);
    else state.viewers.set(actor, { ...viewer, point });
  }
  for (const [name, due] of changes.timers ?? []) {
    if (due === undefined) state.timers.delete(name);
    else state.timers.set(name, due);
  }
  state.properties = changes.properties ?? state.properties;
  state.blob = changes.blob ?? state.blob;
  state.locked = changes.locked ?? state.locked;
  state.emitted += changes.events.length;
  state.requested += changes.requests.length;
  return (
    changes.entities.length + changes.viewers.length > 0 ||
    Boolean(changes.timers ?? changes.properties ?? changes.blob)
  );
}

export function fieldsOf(entity: StoredEntity): object {
  return Object.fromEntries(Array.from(entity.fields, ([name, value]) => [name, decode(value)]));
}
