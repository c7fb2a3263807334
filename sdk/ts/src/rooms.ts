// The calls on rooms that players and backends share.
import { type Caller, type CallOptions, randomId } from "./caller.ts";
import { RoomdError } from "./errors.ts";
import { type Room, roomOf } from "./room.ts";
import type { Properties } from "./terms.ts";
import { checkText, encode, limits } from "./value.ts";
import type * as wire from "./wire.ts";

export interface CreateOptions extends CallOptions {
  /** Makes a repeated create return the same room. Without one, only the call's own retries are covered. */
  requestId?: string;
  /** Goes to the game. */
  params?: unknown;
  properties?: Properties;
  /**
   * A name to join by. It is unique among open rooms, and makes the room unlisted. A player's
   * key gets "~" put before it, so that it is never a backend's: share `Room.key`.
   */
  key?: string;
  /** Lets players' listings and join-or-create find the room even though it has a key. */
  listed?: boolean;
  /** Keeps the room out of players' listings and of join-or-create. */
  unlisted?: boolean;
  /** Has the platform make an invite code for the room, in place of a key. */
  code?: boolean;
  /** Actors for whom a seat is held. */
  reserved?: readonly string[];
  /** How long those seats are held, up to 30 days. It defaults to the type's grace. */
  reservedForMs?: number;
  /** Gives players' seats only to the reserved actors. */
  reservedOnly?: boolean;
}

/** The room with a key, and how to create it if there is none. */
export interface KeyedRoom extends Omit<CreateOptions, "code"> {
  type: string;
  key: string;
}

export interface ListOptions extends CallOptions {
  type?: string;
  /** Must all be among a room's own. */
  properties?: Properties;
  /** Adds rooms that closed within the retention time. Players never get them. */
  includeClosed?: boolean;
  /** How many rooms are fetched at once, up to 1000. It defaults to 100. */
  pageSize?: number;
}

export function pathOf(id: string): string {
  // Escaped or not, a URL reads dots alone as a step in its path.
  if (/^\.+$/.test(checkText("the room's id", id))) throw new RoomdError("not_found", `there is no room "${id}"`);
  return `/v1/rooms/${encodeURIComponent(id)}`;
}

/** Puts the named options, and any properties, in a query. */
export function queryOf<T extends object>(
  options: T & { properties?: Properties },
  names: readonly (keyof T & string)[],
): URLSearchParams {
  const query = new URLSearchParams();
  for (const name of names) if (options[name]) query.set(name, String(options[name]));
  for (const [name, value] of Object.entries(options.properties ?? {})) query.set(`properties[${name}]`, value);
  return query;
}

export async function createRoom(caller: Caller, type: string, options: CreateOptions): Promise<Room> {
  return roomOf((await create(caller, type, options)).room);
}

export async function getOrCreateRoom(caller: Caller, options: KeyedRoom): Promise<Room & { existed: boolean }> {
  checkText("the key", options.key);
  const { room, existed = false } = await create(caller, options.type, options, true);
  return { ...roomOf(room), existed };
}

function create(caller: Caller, type: string, options: CreateOptions, orGet?: true) {
  const { requestId, properties, key, code, listed, unlisted, reserved, reservedForMs, reservedOnly } = options;
  if (reservedForMs !== undefined && !(Number.isFinite(reservedForMs) && reservedForMs >= 1)) {
    throw new RoomdError("invalid", `reservedForMs is ${reservedForMs}: it must be at least 1`);
  }
  const params = encode("the room's params", options.params, limits.params).body;
  checkText("the room type", type);
  const seats = { reserved, reservedFor: reservedForMs && Math.round(reservedForMs) / 1000, reservedOnly };
  const access = { key, code, listed, unlisted, orGet };
  const body = { type, requestId: requestId || randomId(), params, properties, ...access, ...seats };
  return caller.call<{ room: wire.Room; existed?: boolean }>("/v1/rooms", options, body);
}

export async function getRoom(caller: Caller, id: string, options: CallOptions): Promise<Room> {
  const { room, progress } = await caller.call<{ room: wire.Room; progress?: wire.Progress }>(pathOf(id), options);
  return roomOf(room, progress);
}

export async function* listRooms(caller: Caller, options: ListOptions): AsyncGenerator<Room, void> {
  const query = queryOf(options, ["type", "includeClosed", "pageSize"]);
  for (;;) {
    const page = await caller.call<{ rooms?: wire.Room[]; nextPageToken?: string }>(`/v1/rooms?${query}`, options);
    for (const room of page.rooms ?? []) yield roomOf(room);
    if (!page.nextPageToken) return;
    query.set("pageToken", page.nextPageToken);
  }
}

/** An empty actor is the token's own. */
export async function actorRooms(caller: Caller, actor: string, options: CallOptions): Promise<Room[]> {
  const query = actor && `?${new URLSearchParams({ actor })}`;
  const { rooms = [] } = await caller.call<{ rooms?: wire.Room[] }>(`/v1/actor-rooms${query}`, options);
  return rooms.map((room) => roomOf(room));
}
