import { RoomdError } from "./errors.ts";
import { json, stringify } from "./json.ts";
import { type Cluster, Retrier } from "./retry.ts";
import { type Room, roomOf } from "./room.ts";
import { defaultTimeoutMs, LiveSession, type Session } from "./session.ts";
import type { Properties } from "./terms.ts";
import { Tokens } from "./tokens.ts";
import { checkProperties, checkText, encode, limits } from "./value.ts";
import { bounded } from "./wait.ts";
import type * as wire from "./wire.ts";
import { errorOf } from "./wire.ts";

/** How long a call's first try may take before the next router is asked. Each later try gets twice as long. */
const firstTryMs = 5000;
const longestTryMs = 60_000;

export interface ClientOptions {
  /** The HTTP address of each router, or of one balancer, such as "https://example.com" or "https://example.com/game". */
  addrs: readonly string[];
  /** A token that is never renewed. Give it or `tokenSource`. */
  token?: string;
  /**
   * Supplies tokens. It is asked at the first call, when its token has been held for nearly the time from its `iat`
   * to its `exp`, and when a router refuses that token as expired. The device's date plays no part. What it throws is
   * retried, unless it is a RoomdError that is not retryable.
   */
  tokenSource?: (signal: AbortSignal) => string | Promise<string>;
  /** The encoding of sessions. The default is JSON. */
  transport?: wire.Transport;
}

export interface CallOptions {
  /**
   * Ends the call's retries. For a join it bounds only the joining. Without one, a call gives up after 30 s, and a join
   * after 30 s in which nothing of its view arrived.
   */
  signal?: AbortSignal;
}

export interface CreateOptions extends CallOptions {
  /** Makes a repeated create return the same room. Without one, only the call's own retries are covered. */
  requestId?: string;
  /** Goes to the game. */
  params?: unknown;
  properties?: Properties;
  /**
   * A name to join by, such as an invite code. It is unique among open rooms, and makes the room unlisted. A player's
   * key gets "~" put before it, so that it is never a backend's: share `Room.key`.
   */
  key?: string;
  /** Lets players' listings and join-or-create find the room even though it has a key. */
  listed?: boolean;
  /** Keeps the room out of players' listings and of join-or-create. */
  unlisted?: boolean;
  /** Actors for whom a seat is held, for the length of the type's grace. */
  reserved?: readonly string[];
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

export interface JoinOptions extends CallOptions {
  /** Asks for a seat that only watches. */
  spectator?: boolean;
  /** Goes to the game, for its decision to admit the actor. */
  payload?: unknown;
  /** Is called with how much of a large view has arrived, from 0 to 1, at the join and at each resume. */
  onProgress?: (done: number) => void;
}

/** The rooms that `joinOrCreate` accepts. */
export interface RoomFilter {
  type: string;
  /** Must all be among the room's own. A new room gets them. */
  properties?: Properties;
  /** Goes to the game of a new room. The token needs the `create` grant. */
  params?: unknown;
}

/**
 * Calls a cluster under one identity. It connects at the first call, and retries through every router.
 *
 * With `import type game from "./game.ts"`, a `Client<typeof game>` has the compiler check its sessions' commands,
 * answers, inputs and entities against that game. Nothing checks them as the program runs.
 */
export class Client<Game = unknown> {
  readonly #cluster: Cluster;
  readonly #transport: wire.Transport;
  readonly #life = new AbortController();
  readonly #sessions = new Set<LiveSession>();
  /** Begins the id of each session, so that a room can tell which of two joins is the later. */
  readonly #id = randomId();
  #joins = 0;

  constructor({ addrs, token, tokenSource, transport = json }: ClientOptions) {
    if (!Array.isArray(addrs) || addrs.length === 0) throw new RoomdError("invalid", "addrs must list a router");
    if (!token === !tokenSource) throw new RoomdError("invalid", "give either a token or a token source");
    const tokens = new Tokens(token, tokenSource, this.#life.signal);
    this.#cluster = { routers: addrs.map(baseOf), current: 0, tokens };
    this.#transport = transport;
  }

  /** Makes a room and returns once it runs. A player's token needs the `create` grant. */
  async create(type: string, options: CreateOptions = {}): Promise<Room> {
    const { requestId, properties, key, listed, unlisted, reserved } = options;
    const params = encode("the room's params", options.params, limits.params).body;
    checkText("the room type", type);
    const body = { type, requestId: requestId || randomId(), params, properties, key, listed, unlisted, reserved };
    return roomOf((await this.#call<{ room: wire.Room }>("/v1/rooms", options, stringify(body))).room);
  }

  /** Describes a room that is open or recently closed. */
  async get(id: string, options: CallOptions = {}): Promise<Room> {
    // Escaped or not, a URL reads dots alone as a step in its path.
    if (/^\.+$/.test(checkText("the room's id", id))) throw new RoomdError("not_found", `there is no room "${id}"`);
    const path = `/v1/rooms/${encodeURIComponent(id)}`;
    const { room, progress } = await this.#call<{ room: wire.Room; progress?: wire.Progress }>(path, options);
    return roomOf(room, progress);
  }

  /** Yields rooms by id, fetching pages as it goes. Players get only listed, open rooms. */
  async *list(options: ListOptions = {}): AsyncGenerator<Room, void> {
    const query = new URLSearchParams();
    for (const name of ["type", "includeClosed", "pageSize"] as const) {
      if (options[name]) query.set(name, String(options[name]));
    }
    for (const [name, value] of Object.entries(options.properties ?? {})) query.set(`properties[${name}]`, value);
    for (;;) {
      const page = await this.#call<{ rooms?: wire.Room[]; nextPageToken?: string }>(`/v1/rooms?${query}`, options);
      for (const room of page.rooms ?? []) yield roomOf(room);
      if (!page.nextPageToken) return;
      query.set("pageToken", page.nextPageToken);
    }
  }

  /** Finds the open rooms where the token's actor has a seat, connected or in grace. */
  async actorRooms(options: CallOptions = {}): Promise<Room[]> {
    const { rooms = [] } = await this.#call<{ rooms?: wire.Room[] }>("/v1/actor-rooms", options);
    return rooms.map((room) => roomOf(room));
  }

  /**
   * Takes a seat in the room with this id, and returns once the session has its first view. If the actor has a seat
   * there already, as after a page reload, the new session takes it over. Of one client's joins, the later call wins.
   */
  async join(roomId: string, options: JoinOptions = {}): Promise<Session<Game>> {
    return this.#join({ roomId: checkText("the room's id", roomId) }, options);
  }

  /** Is `join` for the open room with this key. */
  async joinKey(key: string, options: JoinOptions = {}): Promise<Session<Game>> {
    return this.#join({ key: checkText("the key", key) }, options);
  }

  /** Is `join` for any fitting room. If there is none it creates one, for which the token must be granted the type. */
  async joinOrCreate({ type, properties = {}, params }: RoomFilter, options: JoinOptions = {}): Promise<Session<Game>> {
    checkText("the room type", type);
    checkProperties(properties);
    const { body } = encode("the room's params", params, limits.params);
    return this.#join({ filter: { type, properties: { ...properties }, params: body } }, options);
  }

  /** Ends the client's calls, and drops its sessions as `Session.close` does. */
  close(): void {
    this.#life.abort(new RoomdError("closed", "the client is closed"));
    for (const session of this.#sessions) session.close();
  }

  async #join(target: wire.Target, options: JoinOptions): Promise<Session<Game>> {
    const payload = encode("the join's payload", options.payload, limits.params).body;
    const request = { target, session: `${this.#id}#${++this.#joins}`, spectator: options.spectator ?? false, payload };
    const session = new LiveSession(this.#cluster, request);
    const earlier = [...this.#sessions];
    this.#sessions.add(session);
    void session.done.then(() => this.#sessions.delete(session));
    await this.#bounded(options, (signal, renew) => {
      const progress = (done: number) => {
        renew();
        options.onProgress?.(done);
      };
      return session.enter(signal, { transport: this.#transport, earlier, progress });
    });
    return session as Session as Session<Game>;
  }

  #call<T>(path: string, options: CallOptions, body?: string): Promise<T> {
    let tries = 0;
    return this.#bounded(options, (signal) =>
      new Retrier(this.#cluster).run(signal, (router, token) => {
        const tryMs = Math.min(firstTryMs * 2 ** tries++, longestTryMs);
        return bounded([signal], tryMs, (limit) => request<T>(router + path, token, body, limit));
      }),
    );
  }

  #bounded<T>({ signal }: CallOptions, work: (signal: AbortSignal, renew: () => void) => Promise<T>): Promise<T> {
    const life = this.#life.signal;
    return signal ? bounded([life, signal], undefined, work) : bounded([life], defaultTimeoutMs, work);
  }
}

async function request<T>(url: string, token: string, body: string | undefined, signal: AbortSignal): Promise<T> {
  const headers = { Authorization: `Bearer ${token}`, ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(url, { method: body ? "POST" : "GET", headers, body, signal });
  if (response.ok) return response.json();
  if (response.headers.get("Content-Type")?.startsWith("application/grpc")) {
    throw new RoomdError("wrong_address", "it serves gRPC: give a router's HTTP address");
  }
  const refusal = (await response.json().catch(() => undefined))?.error;
  // A balancer's own error page is a failure of the transport.
  throw typeof refusal?.message === "string" ? errorOf(refusal) : new Error(`HTTP status ${response.status}`);
}

function baseOf(addr: string): string {
  try {
    const { protocol, origin, pathname } = new URL(addr);
    if (protocol === "http:" || protocol === "https:") return origin + pathname.replace(/\/+$/, "");
  } catch {
    // It is refused below, with a clearer message.
  }
  throw new RoomdError("invalid", `the address "${addr}" must be a URL that begins with http:// or https://`);
}

/** Unlike crypto.randomUUID, this also works in a page that is not served securely. */
function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
